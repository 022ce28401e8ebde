// Building blocks for pages. Text only ever enters the page as text nodes.

const nodes = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function h(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

// As `fill`, but what has not changed stays, with its focus, its selection and a click under way.
export function patch(element, ...children) {
  const wanted = [...h("div", {}, children).childNodes];
  wanted.forEach((node, index) => {
    const old = element.childNodes[index];
    if (!old) element.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.cloneNode().isEqualNode(node.cloneNode()) && !old.onclick)
      patch(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
  while (element.childNodes.length > wanted.length) element.lastChild.remove();
  return element;
}

export const div = (className, ...children) => h("div", { className }, ...children);
export const soft = (...text) => h("p", { className: "soft" }, ...text);
export const alert = (text) => h("p", { className: "alert", role: "alert" }, text);
export const link = (path, text, className = "") => h("a", { href: `#/${path}`, className }, text);
export const progress = (item) => h("progress", { value: item.progress });

export const card = (title, ...children) =>
  h("section", { className: "card" }, title && h("h2", {}, title), ...children);

export const folded = (title, ...children) =>
  h("details", {}, h("summary", {}, title), ...children);

export const labelled = (name, control, ...notes) =>
  h("label", {}, h("span", {}, name), control, ...notes);

export function select(values, properties = {}) {
  const options = values.map((value) => new Option(value, value));
  return Object.assign(h("select", {}, options), properties);
}

// `columns` maps each heading to a function that gives a row's cell.
export const cells = (row, columns) => Object.values(columns).map((cell) => h("td", {}, cell(row)));

export function table(rows, columns) {
  const headings = Object.keys(columns).map((name) => h("th", {}, name));
  const lines = rows.map((row) => h("tr", {}, cells(row, columns)));
  return div(
    "scroll",
    h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, lines)),
  );
}

// Those whose value is undefined or false are left out.
export function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value !== undefined && value !== false);
  const fact = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", {}, known.map(fact));
}

export function notify(message) {
  Object.assign(document.getElementById("notice"), { textContent: message, hidden: !message });
}

// A button that runs one action at a time, and shows the reason if that fails.
export function button(text, action, properties = {}) {
  const onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = true;
    try {
      notify("");
      await action();
    } catch (error) {
      notify(error.message);
    }
    element.ariaBusy = null;
  };
  const element = h("button", { type: "button", onclick, ...properties }, text);
  return element;
}
