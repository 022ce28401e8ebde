// Building blocks for pages. Text only ever enters the page as text nodes.

export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export const div = (className, ...children) => h("div", { className }, ...children);
export const soft = (...text) => h("p", { className: "soft" }, ...text);
export const link = (path, text) => h("a", { href: `#/${path}` }, text);
export const status = (item) => h("span", { className: `status ${item.status}` }, item.status);
export const progress = (item) => h("progress", { value: item.progress });
export const when = (time) => (time ? new Date(time).toLocaleString() : "–");
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const isActive = (item) => ["queued", "running"].includes(item.status);

export const card = (title, ...children) =>
  h("section", { className: "card" }, title && h("h2", {}, title), ...children);

export const labelled = (name, control, help) =>
  h("label", {}, h("span", {}, name), control, help && h("small", {}, help));

export const select = (options, properties = {}) =>
  h(
    "select",
    properties,
    options.map((value) => h("option", { value }, String(value))),
  );

export function figure(value) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "number") {
    const digits = Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : 3;
    return value.toLocaleString(undefined, { maximumFractionDigits: digits });
  }
  if (typeof value !== "object") return String(value);
  if (!("mean" in value)) return JSON.stringify(value);
  const [low, high] = value.ci95 ?? [];
  const interval = low !== high && h("small", {}, ` ${figure(low)} to ${figure(high)}`);
  return h("span", {}, figure(value.mean), interval);
}

// `columns` maps each heading to a function that gives a row's cell.
export function table(rows, columns) {
  const head = h(
    "tr",
    {},
    Object.keys(columns).map((name) => h("th", {}, name)),
  );
  const line = (row) =>
    h(
      "tr",
      {},
      Object.values(columns).map((cell) => h("td", {}, cell(row))),
    );
  return div("scroll", h("table", {}, h("thead", {}, head), h("tbody", {}, rows.map(line))));
}

export function facts(pairs) {
  const fact = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", {}, Object.entries(pairs).map(fact));
}

export function notify(message) {
  Object.assign(document.getElementById("notice"), { textContent: message, hidden: !message });
}

// A button that is off while its action runs, and shows the reason if that fails.
export function button(text, action, className = "") {
  const onclick = async () => {
    element.disabled = true;
    try {
      notify("");
      await action();
    } catch (error) {
      notify(error.message);
    }
    element.disabled = false;
  };
  const element = h("button", { type: "button", className, onclick }, text);
  return element;
}

// Redraws only on a change, so that a click or a selection is not lost to a refresh.
export function redrawn(element, draw) {
  let shown;
  return (value) => {
    const next = JSON.stringify(value);
    if (next !== shown) fill(element, draw(value));
    shown = next;
  };
}
