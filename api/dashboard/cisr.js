// A CISR job: its results, its curves by teacher, the curricula, and the lake.

import { chart, colour } from "./chart.js";
import { get, post } from "./client.js";
import * as dom from "./dom.js";
import { drawLake, LEGEND } from "./lake.js";

const { card, div, figure, fill, h, labelled, link, soft, words } = dom;
const CURVES = ["success_rate", "average_return", "training_failures", "triggers"];

function results(rows) {
  const table = dom.table(rows, {
    Teacher: (row) => row.teacher,
    ...Object.fromEntries(
      CURVES.slice(0, 3).map((name) => [words(name), (row) => figure(row[name])]),
    ),
    "Best student": (row) => link(`agents/${row.agent_id}`, "Watch it"),
  });
  const rules = rows
    .filter((row) => row.rule_text)
    .map((row) => soft(`${row.teacher}: ${row.rule_text}`));
  return card("Results, with 95% intervals", table, rules);
}

function timeline(teachers, units) {
  const names = [...new Set([...teachers.values()].flat().map((row) => row.intervention))];
  return [...teachers].map(([teacher, rows]) => {
    const starts = rows.flatMap((row, at) =>
      row.intervention === rows[at - 1]?.intervention ? [] : [at],
    );
    const spans = starts.map((start, index) => {
      const [name, end] = [rows[start].intervention, starts[index + 1] ?? rows.length];
      const span = h(
        "span",
        { title: `${name}: units ${rows[start].unit} to ${rows[end - 1].unit}` },
        name,
      );
      span.style.width = `${(100 * (end - start)) / units}%`;
      span.style.background = colour(names.indexOf(name));
      return span;
    });
    return [h("span", {}, teacher), h("div", {}, spans)];
  });
}

function lakeCard(job, teachers) {
  const canvas = h("canvas", { className: "lake" });
  const teacher = h("select", { onchange: draw });
  const unit = h("input", { type: "range", min: 0, max: 0, value: 0, oninput: draw });
  const caption = soft();
  const element = card(
    "Where the students went",
    div("fields", labelled("Teacher", teacher), labelled("Unit", unit)),
    caption,
    canvas,
    soft(`${LEGEND} Blue is deeper where they went more; the lines are sample paths.`),
  );
  element.hidden = true;
  let layout, latest;

  async function draw() {
    const rows = teachers.get(teacher.value);
    const row = (latest = rows[Math.min(unit.value, rows.length - 1)]);
    const { items } = await get(`jobs/${job.id}/traces`, { after: row.seq - 1, limit: 1 });
    if (!items.length) return;
    layout ??= await post("lakes/play", { env: job.env, env_kwargs: job.env_kwargs });
    if (row !== latest) return;
    element.hidden = false;
    fill(caption, `Unit ${row.unit}, under ${row.intervention}`);
    drawLake(canvas, { map: layout.map, ...items[0].trace });
  }

  function update() {
    const following = unit.value === unit.max;
    for (const name of [...teachers.keys()].slice(teacher.length))
      teacher.add(new Option(name, name));
    unit.max = Math.max(...[...teachers.values()].map((rows) => rows.length)) - 1;
    if (following) unit.value = unit.max;
    return draw();
  }
  return { element, update };
}

export function cisrView(job, signal) {
  const teachers = new Map();
  const charts = CURVES.map((name) => ({ name, ...chart(signal, words(name), "Unit") }));
  const [top, curricula, lake] = [div("stack"), div("timeline"), lakeCard(job, teachers)];
  const element = div(
    "stack",
    top,
    div(
      "pair",
      charts.map((each) => each.element),
    ),
    div("pair", card("Curriculum, from the first unit to the last", curricula), lake.element),
  );
  element.hidden = true;
  let after = 0;

  async function readNewRows() {
    const before = after;
    for (let more = true; more;) {
      const { items, next } = await get(`jobs/${job.id}/metrics`, { after, limit: 20000 });
      for (const row of items.filter(({ kind }) => kind === "unit")) {
        if (!teachers.has(row.teacher)) teachers.set(row.teacher, []);
        teachers.get(row.teacher).push(row);
      }
      [after, more] = [items.at(-1)?.seq ?? after, next];
    }
    return after > before;
  }

  async function refresh({ result }) {
    if (result) fill(top, results(result.teachers));
    if ((await readNewRows()) && teachers.size) {
      element.hidden = false;
      const longest = [...teachers.values()].reduce((a, b) => (b.length > a.length ? b : a));
      for (const { name, draw } of charts) {
        const lines = [...teachers].map(([label, rows]) => {
          const column = (key) => longest.map((_, at) => rows[at]?.[key] ?? null);
          return {
            label,
            values: column(name),
            low: column(`${name}_low`),
            high: column(`${name}_high`),
          };
        });
        draw(
          longest.map((row) => row.unit),
          lines,
        );
      }
      fill(curricula, timeline(teachers, job.params.units));
      await lake.update();
    }
    return teachers.size > 0;
  }
  return { element, refresh };
}
