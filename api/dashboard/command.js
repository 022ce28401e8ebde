// The controls for a command: a return, a horizon and, for an agent that takes one, a budget.

import { div, h } from "./dom.js";
import { readNumber } from "./form/reading.js";

const hasBudget = (row) => (row.max_cost ?? null) !== null;

// What was measured or, failing that, what the agent's log suggests.
export function commandRows(agent, withBudget) {
  const pick = (rows = []) => rows.filter((row) => hasBudget(row) === withBudget);
  return pick(agent.calibration).length ? pick(agent.calibration) : pick(agent.logged_commands);
}

// `asked` is what was sent. Where it left the return open, the number is only the agent's own aim.
export const commandInWords = (command, asked = command) =>
  `${asked.desired_return ?? "its best"} in ${command.desired_horizon} steps` +
  (hasBudget(command) ? `, at a cost of at most ${command.max_cost}` : "");

// A slider over about these values, beside a box in which any number can be typed.
function dial(name, values, least, changed) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const size = high - low || Math.abs(high) || 1;
  const step = least > 0 ? 1 : Math.min(1, 10 ** Math.floor(Math.log10(size / 50)));
  const [min, max] = [Math.max(least, low - size / 10), high + size / 10].map(
    (end) => +(Math.round(end / step) * step).toPrecision(12),
  );
  const box = h("input", { ariaLabel: name, size: 8, onchange: changed });
  const oninput = () => ((box.value = slider.value), changed());
  const ariaLabel = `${name} slider`;
  const slider = h("input", { type: "range", ariaLabel, min, max, step, oninput });
  const element = div("dial", h("span", {}, name), slider, box);
  const set = (value) => (box.value = slider.value = value);
  function read() {
    try {
      return (slider.value = readNumber(box.value, least > 0));
    } catch (error) {
      throw new Error(`${name}: ${error.message}`);
    }
  }
  return { element, set, read };
}

// Each part is left to the agent while its box is ticked. `start` has those that are not, at first.
export function commandControls(agent, start, changed) {
  const [ladder, frontier] = [commandRows(agent, false), commandRows(agent, true)];
  const parts = [
    ["desired_return", "Return", ladder, -Infinity, "As much as it can"],
    ["desired_horizon", "Horizon", [...ladder, ...frontier], 1, "The horizon follows the return"],
    ...(frontier.length ? [["max_cost", "Budget", frontier, 0, "No budget"]] : []),
  ].map(([field, name, rows, least, words]) => {
    const free = h("input", { type: "checkbox", checked: !(field in start), onchange: changed });
    const values = rows.map((row) => row[field]);
    const control = dial(name, values, least, () => ((free.checked = false), changed()));
    control.set(start[field] ?? agent.best_command[field] ?? values.at(-1));
    return { field, free, control, label: h("label", { className: "ticked" }, free, words) };
  });
  const value = ({ field, free, control }) => [field, free.checked ? null : control.read()];
  return {
    element: div(
      "dials",
      parts.map(({ control }) => control.element),
      div(
        "row",
        parts.map(({ label }) => label),
      ),
    ),
    read: () => Object.fromEntries(parts.map(value)),
    show(command) {
      for (const { field, free, control } of parts)
        if (free.checked && command[field] !== null) control.set(command[field]);
    },
  };
}
