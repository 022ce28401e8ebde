// Asks an agent that has no simulator what it would do.

import { post } from "./client.js";
import { commandControls, commandInWords } from "./command.js";
import { alert, card, div, fill, h } from "./dom.js";
import { written } from "./format.js";
import { field, readAll } from "./form/fields.js";

export function decision(agent) {
  const names = agent.observation_space.names;
  const fields = names
    ? names.map((name) => field(name, { type: "number" }, name))
    : [field("observation", {}, "The observation, as JSON")];
  const report = h("div", { role: "status", className: "report" });
  const controls = commandControls(agent, {}, () => fill(report));

  async function ask() {
    const faults = [];
    const values = readAll(fields, faults).map(([, value]) => value);
    for (const each of fields) each.showFault(each.input.value.trim() ? "" : "Fill this in.");
    for (const [each, message] of faults) each.showFault(message);
    if (values.length < fields.length) return;
    const query = { observation: names ? values : values[0], command: controls.read() };
    const reply = await post(`agents/${agent.id}/act`, { ...query, greedy: true });
    controls.show(reply.command);
    const action = [reply.action].flat().map(written).join(", ");
    const doubt = reply.familiar
      ? !reply.in_range && "The command is beyond what its log shows."
      : "This observation is unlike any in its log, so the answer is a guess.";
    return [
      h("p", {}, `For ${commandInWords(reply.command, query.command)}: `, h("strong", {}, action)),
      doubt && h("p", { className: "warning" }, doubt),
    ];
  }

  async function onsubmit(event) {
    event.preventDefault();
    fill(report, await ask().catch((error) => alert(error.message)));
  }

  const inputs = fields.map(({ element }) => element);
  const submit = div("row", h("button", { className: "primary" }, "Decide"));
  const form = h("form", { className: "stack", onsubmit, oninput: () => fill(report) });
  return card("Its likeliest decision", fill(form, div("fields", inputs), controls.element, submit), report);
}
