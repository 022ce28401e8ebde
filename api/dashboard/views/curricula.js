// Which interventions each teacher picked: a column for each unit, split by its students' shares.

import { colour } from "../chart.js";
import { card, div, h } from "../dom.js";

const counts = (row) => Object.entries(row.interventions).toSorted();

export function mix(row) {
  const picked = counts(row);
  return picked.length === 1
    ? picked[0][0]
    : picked.map(([name, n]) => `${name} (${n})`).join(", ");
}

function inWords(rows) {
  const firsts = rows.filter((row, index) => !index || mix(row) !== mix(rows[index - 1]));
  return firsts.map((row, index) => {
    const last = firsts[index + 1] ? firsts[index + 1].unit - 1 : rows.at(-1).unit;
    return `${row.unit}${last > row.unit ? `–${last}` : ""}: ${mix(row)}`;
  });
}

function painted(properties, style) {
  const element = h("span", properties);
  Object.assign(element.style, style);
  return element;
}

export function curricula(teachers, units) {
  const names = [
    ...new Set([...teachers.values()].flat().flatMap((row) => Object.keys(row.interventions))),
  ];
  const paint = (name, style) => painted({}, { background: colour(names.indexOf(name)), ...style });

  function column(row) {
    const element = painted(
      { title: `Unit ${row.unit}: ${mix(row)}` },
      { gridColumn: row.unit + 1 },
    );
    element.append(...counts(row).map(([name, flexGrow]) => paint(name, { flexGrow })));
    return element;
  }

  const lines = [...teachers].map(([teacher, rows]) => {
    const bar = div("bar", rows.map(column));
    bar.style.gridTemplateColumns = `repeat(${units}, 1fr)`;
    return div(
      "timeline",
      h("strong", {}, teacher),
      bar,
      h("small", {}, inWords(rows).join(" · ")),
    );
  });
  const key = div(
    "row key",
    names.map((name) => h("span", {}, paint(name), name)),
  );
  return card("Interventions in each unit, with the students under each", key, lines);
}
