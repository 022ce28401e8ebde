// The curves of a UDRL job.

import { chart } from "./chart.js";
import { get } from "./client.js";
import { div } from "./dom.js";

const POINTS = 1500;
const CHARTS = {
  "Desired against achieved return": { Desired: "desired_return", Achieved: "achieved_return" },
  Loss: { Loss: "loss" },
  "Desired return": { Return: "desired_return" },
  "Desired horizon": { Horizon: "desired_horizon" },
};

export function udrlView({ id }, signal) {
  const charts = Object.entries(CHARTS).map(([title, lines]) => ({
    lines,
    ...chart(signal, title, "Step"),
  }));
  const element = div(
    "pair",
    charts.map((each) => each.element),
  );
  element.hidden = true;

  async function refresh() {
    const { items } = await get(`jobs/${id}/metrics`, { thin: true, limit: POINTS });
    const column = (name) => items.map((row) => row[name] ?? null);
    element.hidden = !items.length;
    for (const { lines, draw } of items.length ? charts : []) {
      const series = Object.entries(lines).map(([label, name]) => ({
        label,
        values: column(name),
      }));
      draw(column("step"), series);
    }
    return items.length > 0;
  }
  return { element, refresh };
}
