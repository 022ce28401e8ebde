// On a lake: where one teacher's students went in one unit.

import { get, post } from "../client.js";
import { card, div, fill, h, labelled, notify, soft } from "../dom.js";
import { drawLake, legend } from "../lake.js";
import { mix } from "./curricula.js";

const KEY = "Blue is deeper where they went more in training. Lines are episodes with no teacher.";

export function visitsCard({ id, env, env_kwargs }) {
  const redraw = () => draw().catch((error) => notify(error.message));
  const canvas = h("canvas", { className: "lake", role: "img" });
  const teacher = h("select", { onchange: redraw });
  const unit = h("input", { type: "range", min: 0, max: 0, value: 0, oninput: redraw });
  const [caption, key] = [soft(), soft()];
  const controls = div("fields", labelled("Teacher", teacher), labelled("Unit", unit));
  const element = card("Where the students went", controls, caption, canvas, key);
  element.hidden = true;
  const layout = (intervention) => post("lakes/play", { env, env_kwargs, intervention });
  let teachers, map, latest;

  // The first release stored no triggers, but those of a short name can be asked for.
  async function triggersByName({ interventions }) {
    const asked = await Promise.allSettled(Object.keys(interventions).map(layout));
    return [...new Set(asked.flatMap(({ value }) => value?.triggers ?? []))];
  }

  async function draw() {
    const rows = teachers.get(teacher.value);
    const row = (latest = rows[Math.min(unit.value, rows.length - 1)]);
    const [traced] = (await get(`jobs/${id}/traces`, { after: row.seq - 1, limit: 1 })).items;
    if (!traced) return;
    map ??= (await layout()).map;
    const triggers = traced.trace.triggers ?? (await triggersByName(row));
    if (row !== latest) return;
    element.hidden = false;
    fill(caption, `Unit ${row.unit}, under ${mix(row)}`);
    fill(key, `${legend(triggers)} ${KEY}`);
    drawLake(canvas, { ...traced.trace, map, triggers });
  }

  function update(units) {
    if (!units.size) return;
    teachers = units;
    const following = unit.value === unit.max;
    teacher.append(
      ...[...units.keys()].slice(teacher.length).map((name) => new Option(name, name)),
    );
    unit.max = Math.max(...[...units.values()].map((rows) => rows.length)) - 1;
    if (following) unit.value = unit.max;
    return draw();
  }
  return { element, update };
}
