// Line charts, drawn by uPlot.

import { card, div } from "./dom.js";
import { isKnown, number, words } from "./format.js";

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
const WHOLE = [...Array(12).keys()].flatMap((power) => [1, 2, 5].map((n) => n * 10 ** power));
const compact = new Intl.NumberFormat(undefined, {
  notation: "compact",
  maximumSignificantDigits: 4,
});

// Further hues go round by the golden angle, and so never come back.
export const colour = (index) =>
  COLOURS[index] ?? `hsl(${60 + index * 137.5} 65% ${[62, 28, 45][index % 3]}%)`;

function axis(label) {
  const values = (_, ticks) => ticks.map(compact.format);
  return { label, values, stroke: "#5d6878", grid: { stroke: "#eef0f4" }, ticks: { show: false } };
}

// Around a lone point at 0, uPlot would run the axis on to 100.
const range = ({ data: [x] }, low, high) => (x?.length === 1 ? [x[0], x[0] + 1] : [low, high]);

function chart(signal, title, xLabel) {
  const holder = div("chart");
  const size = () => ({ width: holder.clientWidth || 300, height: HEIGHT });
  let plot, labels;

  function create(lines, banded, whole) {
    const value = (_, x) => number(x);
    const series = lines.map((line) => ({
      label: line.label,
      stroke: line.colour,
      dash: line.dashed ? [6, 4] : undefined,
      width: 1.6,
      spanGaps: true,
      value,
    }));
    const edge = { width: 0, spanGaps: true, points: { show: false }, class: "edge" };
    const bands = banded.map((line, index) => ({
      series: [lines.length + 2 * index + 1, lines.length + 2 * index + 2],
      fill: `color-mix(in srgb, ${line.colour} 13%, transparent)`,
    }));
    const options = {
      ...size(),
      scales: { x: { time: false, range } },
      axes: [{ ...axis(xLabel), size: 30, labelSize: 18, ...(whole && { incrs: WHOLE }) }, axis()],
      series: [{ label: xLabel, value }, ...series, ...bands.flatMap(() => [edge, edge])],
      bands,
    };
    plot?.destroy();
    plot = new uPlot(options, [], holder);
    holder.querySelectorAll(".edge").forEach((entry) => (entry.hidden = true));
  }

  function draw(lines) {
    const banded = lines.filter((line) => line.high);
    const x = [...new Set(lines.flatMap((line) => line.rows.map((row) => row[line.x])))];
    x.sort((a, b) => a - b);
    const next = JSON.stringify(lines.map((line) => [line.label, line.colour]));
    if (next !== labels) create(lines, banded, x.every(Number.isInteger));
    labels = next;
    const column = (line, name) => {
      const values = new Map(line.rows.map((row) => [row[line.x], row[name]]));
      return x.map((at) => values.get(at) ?? null);
    };
    const edges = banded.flatMap((line) => [column(line, line.high), column(line, line.low)]);
    plot.setData([x, ...lines.map((line) => column(line, line.y)), ...edges]);
    holder.dataset.points = x.length;
  }

  const resizing = new ResizeObserver(() => requestAnimationFrame(() => plot?.setSize(size())));
  resizing.observe(holder);
  signal.addEventListener("abort", () => (resizing.disconnect(), plot?.destroy()));
  return { element: card(title, holder), draw };
}

// `draw` takes lines, and puts those of one `title` in one chart. A line has a `label`, its `rows`,
// and the names of their fields: `x`, `y`, and for a band `low` and `high`.
export function charts(signal) {
  const [element, made] = [div("pair"), new Map()];

  function draw(lines) {
    if (signal.aborted) return;
    const labels = [...new Set(lines.map((line) => line.label))];
    const known = lines
      .filter((line) => line.rows.some((row) => isKnown(row[line.y])))
      .map((line) => ({ ...line, colour: colour(labels.indexOf(line.label)) }));
    const groups = Map.groupBy(known, (line) => `${line.title} by ${line.x}`);
    for (const [key, [{ title, x }]] of groups) {
      if (made.has(key)) continue;
      made.set(key, chart(signal, title, words(x)));
      element.append(made.get(key).element);
    }
    for (const [key, own] of groups) made.get(key).draw(own);
  }
  return { element, draw };
}
