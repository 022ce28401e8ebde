// The forms for a new job and a new study.

import { get, send } from "../client.js";
import { fill, h, link, soft } from "../dom.js";
import { title } from "../format.js";
import { field, readAll } from "../form/fields.js";
import { gridEditor } from "../form/grid.js";
import { jobEditor } from "../form/job.js";
import { form } from "../form/submitting.js";

async function catalogue() {
  const [reply, envs] = await Promise.all([send("GET", "openapi.json"), get("envs")]);
  return [(await reply.json()).components.schemas, envs.items];
}

function nameField() {
  const name = field("name", { type: "string" });
  name.input.maxLength = 200;
  return Object.assign(name, { value: () => name.input.value.trim() || undefined });
}

export async function jobFormPage(page, { query }) {
  const [name, seed] = [nameField(), field("seed", { type: "integer", default: 0 })];
  const job = jobEditor(...(await catalogue()), [name, seed]);
  const source = query.has("from") && (await get(`jobs/${encodeURIComponent(query.get("from"))}`));
  if (source) {
    name.set(source.name ?? "");
    seed.set(source.seed);
    await job.copy(source);
  }
  const fields = () => [name, seed, ...job.fields()];
  fill(
    page,
    h("h1", {}, "New job"),
    source &&
      soft("It starts from the settings of ", link(`jobs/${source.id}`, title(source)), "."),
    form("jobs", "Train", { fields, read: (faults) => job.read(faults, fields()) }, job.element),
  );
  job.showDefaults();
}

export async function studyFormPage(page) {
  const seeds = field("seeds", { type: "array", items: { type: "integer" }, default: [0] });
  seeds.set("0, 1, 2");
  const [labels, grid] = [[nameField(), seeds], gridEditor()];
  const job = jobEditor(...(await catalogue()), labels, grid.offer);
  const fields = () => [...grid.fields(), ...labels, ...job.fields()];
  const read = (faults) => ({
    ...Object.fromEntries(readAll(labels, faults)),
    job: job.read(faults),
    grid: grid.read(faults),
  });
  fill(
    page,
    h("h1", {}, "New study"),
    form("studies", "Run the study", { fields, read }, job.element, grid.element),
  );
  job.showDefaults();
}
