// One agent: what it was measured to do, and episodes played to order.

import { downloadButton } from "../actions.js";
import { charts } from "../chart.js";
import { get } from "../client.js";
import { button, card, div, facts, fill, h, link, table } from "../dom.js";
import { figureColumns, isKnown, number } from "../format.js";
import { player } from "../player.js";
import { agentTitle } from "./lists.js";

const MEASURED = ["mean_return", "mean_length", "failure_rate", "episodes"];

function calibration(signal, measured) {
  const rows = measured.map((row) => ({
    ...row,
    low: row.mean_return - row.std_return,
    high: row.mean_return + row.std_return,
  }));
  const line = {
    title: "Calibration: achieved return, ± one standard deviation",
    rows,
    x: "desired_return",
  };
  const { element, draw } = charts(signal);
  draw([
    { ...line, label: "Achieved", y: "mean_return", low: "low", high: "high" },
    { ...line, label: "Commanded", y: "desired_return", dashed: true },
  ]);
  const columns = {
    Command: (row) => `${row.desired_return} in ${row.desired_horizon} steps`,
    ...figureColumns(rows, MEASURED),
  };
  element.append(card("What each command earned", table(rows.toReversed(), columns)));
  return element;
}

function about(agent) {
  const best = agent.best_command;
  const score = (name) => isKnown(agent[name]) && number(agent[name]);
  return facts({
    Id: agent.id,
    Algorithm: agent.algorithm.toUpperCase(),
    Environment: agent.env,
    Job: link(`jobs/${agent.job_id}`, agent.job_id),
    Actions: agent.greedy ? "the likeliest" : "drawn",
    "Best command": best && `${best.desired_return} in ${best.desired_horizon} steps`,
    Teacher: agent.teacher,
    "Success rate with no teacher": score("success_rate"),
    "Average return with no teacher": score("average_return"),
    "Failures in training": score("training_failures"),
  });
}

export async function agentPage(page, { signal, id }) {
  const agent = await get(`agents/${id}`);
  const { best_command: best, calibration: rows } = agent;
  let seed = 0;
  const starts = best
    ? { "Command A": best, "Command B": rows[Math.floor((rows.length - 1) / 2)] }
    : { "An episode with no teacher": undefined };
  const players = Object.entries(starts).map(([title, start]) =>
    player(agent, signal, title, start, () => seed),
  );
  const playAll = () => players.forEach((each) => each.play());
  fill(
    page,
    div(
      "row",
      h("h1", {}, agentTitle(agent)),
      button("Another start", () => ((seed += 1), playAll())),
      downloadButton("Export ONNX", `agents/${id}/export`),
    ),
    card(null, about(agent)),
    div(
      "pair",
      players.map((each) => each.element),
    ),
    best && calibration(signal, rows),
  );
  playAll();
}
