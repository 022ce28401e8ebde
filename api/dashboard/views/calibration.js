// What an agent was measured to do under each command, and under each budget.

import { charts } from "../chart.js";
import { commandInWords, commandRows } from "../command.js";
import { card, div, soft, table } from "../dom.js";
import { figureColumns } from "../format.js";

const MEASURED = ["mean_return", "mean_length", "mean_cost", "failure_rate", "episodes"];
const SPREAD = "achieved return, ± one standard deviation";

const banded = (rows) =>
  rows.map((row) => ({
    ...row,
    low: row.mean_return - row.std_return,
    high: row.mean_return + row.std_return,
  }));

const ACHIEVED = { label: "Achieved", y: "mean_return", low: "low", high: "high" };

function ladder(signal, measured) {
  const [rows, { element, draw }] = [banded(measured), charts(signal)];
  const line = { title: `Calibration: ${SPREAD}`, rows, x: "desired_return" };
  draw([
    { ...line, ...ACHIEVED },
    { ...line, label: "Commanded", y: "desired_return", dashed: true },
  ]);
  const columns = { Command: commandInWords, ...figureColumns(rows, MEASURED) };
  element.append(card("What each command earned", table(rows.toReversed(), columns)));
  return element;
}

function frontier(signal, measured) {
  const [rows, { element, draw }] = [banded(measured), charts(signal)];
  draw([{ title: `The frontier: ${SPREAD}`, rows, x: "max_cost", ...ACHIEVED }]);
  const columns = {
    Budget: (row) => row.max_cost,
    ...figureColumns(rows, ["within_budget", ...MEASURED], { within_budget: "Share that kept it" }),
  };
  element.append(card("What each budget earned", table(rows.toReversed(), columns)));
  return element;
}

function unmeasured(title, rows) {
  const note = soft("They come from its log. Nothing was measured, since that takes a simulator.");
  return card(title, note, table(rows.toReversed(), { Command: commandInWords }));
}

export function calibration(agent, signal) {
  const show = (rows, measured, title) =>
    rows.length > 0 && ("mean_return" in rows[0] ? measured(signal, rows) : unmeasured(title, rows));
  return div(
    agent.calibration.length ? "stack" : "pair",
    show(commandRows(agent, true), frontier, "Budgets to try"),
    show(commandRows(agent, false), ladder, "Commands to try"),
  );
}
