// The curves of a UDRL job.

import { charts } from "../chart.js";
import { get } from "../client.js";

const POINTS = 1500;
const SHOWN = {
  "Return at the top command": { Desired: "desired_return", Achieved: "achieved_return" },
  "Steps at the top command": { Desired: "desired_horizon", Achieved: "achieved_length" },
  "Miss of lower commands": { Miss: "command_miss" },
  "Share of episodes within their budgets": { Share: "within_budget" },
  Loss: { Loss: "loss", "On held-out episodes": "held_out_loss" },
  "Training failures so far": { Failures: "training_failures" },
};
const COMPARED = {
  "Return at the top command": { "": "achieved_return" },
  "Loss on held-out episodes": { "": "held_out_loss" },
  "Miss of lower commands": { "": "command_miss" },
  "Training failures so far": { "": "training_failures" },
};

async function lines({ id, dataset }, plots) {
  const x = dataset ? "round" : "step";
  const { items: rows } = await get(`jobs/${id}/metrics`, { thin: true, limit: POINTS });
  return Object.entries(plots).flatMap(([title, fields]) =>
    Object.entries(fields).map(([label, y]) => ({ title, label, rows, x, y })),
  );
}

export const curves = (job) => () => lines(job, COMPARED);

export function view(job, signal) {
  const { element, draw } = charts(signal);
  async function refresh() {
    const found = await lines(job, SHOWN);
    draw(found);
    return found[0].rows.length > 0;
  }
  return { element, refresh };
}
