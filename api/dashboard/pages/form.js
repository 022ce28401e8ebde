// The forms for a new job, study and dataset.

import { get, send } from "../client.js";
import { card, div, fill, h, labelled, link, soft } from "../dom.js";
import { title, words } from "../format.js";
import { field, readAll } from "../form/fields.js";
import { gridEditor } from "../form/grid.js";
import { jobEditor } from "../form/job.js";
import { form } from "../form/submitting.js";

export async function catalogue() {
  const [reply, envs] = await Promise.all([send("GET", "openapi.json"), get("envs")]);
  return [(await reply.json()).components.schemas, envs.items];
}

export function nameField() {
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

export async function uploadPage(page) {
  const { paths } = await (await send("GET", "openapi.json")).json();
  const file = h("input", { type: "file", required: true, ariaLabel: "File" });
  const fields = paths["/v1/datasets"].post.parameters
    .filter((each) => each.in === "query")
    .map(({ name, schema }) => field(name, schema, words(name)));
  const read = (faults) => ({
    name: file.files[0].name,
    ...Object.fromEntries(readAll(fields, faults)),
  });
  const help = "CSV or Parquet, with a row for each step, or a zipped Minari folder.";
  const parts = [
    card(null, labelled("File", file, h("small", {}, help))),
    card("Which column is what", div("fields", ...fields.map(({ element }) => element))),
  ];
  const source = { fields: () => fields, read, file: () => file.files[0] };
  fill(page, h("h1", {}, "New dataset"), form("datasets", "Upload", source, parts));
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
