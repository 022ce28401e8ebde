// Line charts, drawn by uPlot.

import { card, div, figure } from "./dom.js";

const COLOURS = [
  "#1f5fbf",
  "#d1600f",
  "#18865a",
  "#b3296b",
  "#6b4fc2",
  "#8a6d00",
  "#00808f",
  "#5d6878",
];
const HEIGHT = 230;
const compact = new Intl.NumberFormat(undefined, {
  notation: "compact",
  maximumSignificantDigits: 4,
});

export const colour = (index) => COLOURS[index % COLOURS.length];

function axis(label) {
  const values = (_, ticks) => ticks.map(compact.format);
  return { label, values, stroke: "#5d6878", grid: { stroke: "#eef0f4" }, ticks: { show: false } };
}

// `draw` takes the x values and the lines: {label, values}, with `low` and `high` for a band.
export function chart(signal, title, xLabel) {
  const holder = div("chart");
  const size = () => ({ width: holder.clientWidth || 300, height: HEIGHT });
  let plot, labels;

  function create(lines, banded) {
    const value = (_, number) => figure(number);
    const series = lines.map((line, index) => ({
      label: line.label,
      stroke: colour(index),
      dash: line.dashed || index >= COLOURS.length ? [6, 4] : undefined,
      width: 1.6,
      spanGaps: true,
      value,
    }));
    const edge = { width: 0, spanGaps: true, points: { show: false }, class: "edge" };
    const bands = banded.map((line, index) => ({
      series: [lines.length + 2 * index + 1, lines.length + 2 * index + 2],
      fill: `${colour(lines.indexOf(line))}22`,
    }));
    const options = {
      ...size(),
      scales: { x: { time: false } },
      axes: [{ ...axis(xLabel), size: 30, labelSize: 18 }, axis()],
      series: [{ label: xLabel, value }, ...series, ...bands.flatMap(() => [edge, edge])],
      bands,
    };
    plot?.destroy();
    plot = new uPlot(options, [], holder);
    holder.querySelectorAll(".edge").forEach((entry) => (entry.hidden = true));
  }

  function draw(x, lines) {
    const banded = lines.filter((line) => line.high);
    const next = JSON.stringify(lines.map((line) => line.label));
    if (next !== labels) create(lines, banded);
    labels = next;
    plot.setData([x, ...lines.map((l) => l.values), ...banded.flatMap((l) => [l.high, l.low])]);
    holder.dataset.points = x.length;
  }

  const resizing = new ResizeObserver(() => requestAnimationFrame(() => plot?.setSize(size())));
  resizing.observe(holder);
  signal.addEventListener("abort", () => (resizing.disconnect(), plot?.destroy()));
  return { element: card(title, holder), draw };
}
