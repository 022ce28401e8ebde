// One agent: what it was measured to do, and episodes played to order.

import { downloadButton } from "../actions.js";
import { get } from "../client.js";
import { commandInWords, commandRows } from "../command.js";
import { decision } from "../decision.js";
import { button, card, div, facts, fill, h, link } from "../dom.js";
import { isKnown, number } from "../format.js";
import { player } from "../player.js";
import { calibration } from "../views/calibration.js";
import { agentTitle } from "./lists.js";

// What each screen's command begins with.
function starts(agent) {
  if (!agent.env) return {};
  if (!agent.best_command) return { "An episode with no teacher": undefined };
  const field = agent.cost ? "max_cost" : "desired_return";
  const rows = commandRows(agent, Boolean(agent.cost));
  const middle = rows[Math.floor((rows.length - 1) / 2)];
  return { "Command A": {}, "Command B": middle ? { [field]: middle[field] } : {} };
}

function about(agent) {
  const best = agent.best_command;
  const score = (name) => isKnown(agent[name]) && number(agent[name]);
  return facts({
    Id: agent.id,
    Algorithm: agent.algorithm.toUpperCase(),
    Environment: agent.env ?? "none",
    Dataset: agent.dataset && link(`datasets/${agent.dataset}`, agent.dataset),
    Job: link(`jobs/${agent.job_id}`, agent.job_id),
    Actions: agent.greedy ? "the likeliest" : "drawn",
    "Best command": best && commandInWords(best),
    "Least budget in range": Boolean(agent.budgeted) && (agent.least_budget ?? "none"),
    Teacher: agent.teacher,
    "Success rate with no teacher": score("success_rate"),
    "Average return with no teacher": score("average_return"),
    "Average cost with no teacher": score("average_cost"),
    "Failures in training": score("training_failures"),
  });
}

export async function agentPage(page, { signal, id }) {
  const agent = await get(`agents/${id}`);
  let seed = 0;
  const players = Object.entries(starts(agent)).map(([title, start]) =>
    player(agent, signal, title, start, () => seed),
  );
  const playAll = () => players.forEach((each) => each.play());
  fill(
    page,
    div(
      "row",
      h("h1", {}, agentTitle(agent)),
      agent.env && button("Another start", () => ((seed += 1), playAll())),
      downloadButton("Export ONNX", `agents/${id}/export`),
    ),
    card(null, about(agent)),
    div(
      "pair",
      players.map((each) => each.element),
    ),
    !agent.env && decision(agent),
    agent.best_command && calibration(agent, signal),
  );
  playAll();
}
