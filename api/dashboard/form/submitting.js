// Sends a form, and puts each fault at its field.

import { send } from "../client.js";
import { alert, div, fill, h } from "../dom.js";

// The API's `detail` is "field: cause", with "; " between several. A study's names its setting first.
const BETWEEN = /; (?=(?:job\.)?(?:params|env_kwargs|env|seeds?|name|grid)\b[\w.]*: )/;
const FAULT = /^(?:with the setting (\{.*\}), )?(?:job\.|grid\.)?([\w.]+): (.*)$/s;

function placed(detail, fields) {
  return detail.split(BETWEEN).map((text) => {
    const [, setting, path, cause] = text.match(FAULT) ?? [];
    const named = fields.filter(({ name }) => `${path}.`.startsWith(`${name}.`));
    // A setting that varies has a field for each of its values.
    const holdsIt = ({ name, value }) =>
      setting && JSON.stringify(JSON.parse(setting)[name]) === JSON.stringify(value());
    const field = named.find(holdsIt) ?? named[0];
    return [field, field && field.name === path ? cause : text];
  });
}

// `crypto.randomUUID` is missing from pages that are served without TLS.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// `read` gives the request, and adds to a list the [field, message] pairs that it cannot read.
// With a `file` to send, the request goes in the query.
export function form(kind, verb, { fields, read, file }, ...parts) {
  const [submit, general] = [h("button", { className: "primary" }, verb), div("stack")];
  // A request that is sent again keeps its key, so that it cannot be queued twice.
  const keys = new Map();

  function showFaults(faults) {
    for (const each of fields()) each.showFault("");
    for (const [field, message] of faults) {
      field?.showFault(message);
      field?.element.closest("details")?.setAttribute("open", "");
    }
    fill(
      general,
      faults.map(([field, message]) => !field && alert(message)),
    );
    faults.find(([field]) => field)?.[0].input.focus();
  }

  async function onsubmit(event) {
    event.preventDefault();
    const faults = [];
    const body = read(faults);
    showFaults(faults);
    if (faults.length) return;
    const text = JSON.stringify([body, file?.().name, file?.().lastModified]);
    if (!keys.has(text)) keys.set(text, newKey());
    submit.disabled = true;
    const request = file ? { body: file(), query: body } : { body };
    const headers = { "Idempotency-Key": keys.get(text) };
    try {
      const { id } = await (await send("POST", `v1/${kind}`, { ...request, headers })).json();
      if (submit.isConnected) location.hash = `#/${kind}/${id}`;
    } catch (error) {
      const again = error.passing ? ` Press ${verb} again: it will not be ${file ? "stored" : "queued"} twice.` : "";
      showFaults(placed(error.message + again, fields()));
    }
    submit.disabled = false;
  }

  return h("form", { className: "stack", onsubmit }, parts, general, div("row", submit));
}
