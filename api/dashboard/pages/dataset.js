// One dataset: what was understood of it, and a job that learns from it.

import { endButton } from "../actions.js";
import { get } from "../client.js";
import { card, div, facts, fill, folded, h, soft, table } from "../dom.js";
import { number, title, when, words, written } from "../format.js";
import { field, put, readAll, valueAt } from "../form/fields.js";
import { form } from "../form/submitting.js";
import { catalogue, nameField } from "./form.js";

const SPREAD = ["min", "p10", "median", "p90", "max", "mean"];
const PARAMS = ["hidden_sizes", "gate_size", "learning_rate", "batch_size", "rounds", "cost"];
const ROLES = ["reward", "cost", "episode", "terminated", "truncated"];

function columns({ columns, action_space }) {
  const parts = action_space.spaces ?? [action_space];
  const range = (column) => `${number(column.low)} to ${number(column.high)}`;
  const rows = [
    ...columns.observations.map((each) => [each.name, "observation", each.kind, range(each)]),
    ...columns.actions.map((each, index) => [
      each.name,
      "action",
      each.kind,
      each.codes ? parts[index].labels.map(written).join(", ") : range(each),
    ]),
    ...ROLES.filter((role) => role in columns).map((role) => [columns[role], role]),
    ...(columns.unused ?? []).map((name) => [name, "not used"]),
  ];
  const cell = (place) => (row) => h("span", { className: place === 3 ? "prose" : "" }, row[place]);
  const headings = { Column: cell(0), "Taken as": cell(1), Kind: cell(2), Values: cell(3) };
  return card("What was understood", div("tall", table(rows, headings)));
}

function spread({ returns, lengths, costs }) {
  const rows = Object.entries({ Return: returns, Steps: lengths, Cost: costs });
  const figures = SPREAD.map((name) => [words(name), ([, values]) => number(values[name])]);
  const tallest = Math.max(...returns.histogram);
  const bars = returns.histogram.map((count) => {
    const bar = h("span", { title: `${count} episodes` });
    bar.style.height = `${(100 * count) / tallest}%`;
    return bar;
  });
  const ends = [returns.min, returns.max].map((end) => h("small", {}, number(end)));
  return card(
    "Its episodes, by their returns",
    div("histogram", bars),
    div("ends", ends),
    table(
      rows.filter(([, values]) => values),
      { "": ([name]) => name, ...Object.fromEntries(figures) },
    ),
  );
}

async function training(dataset, source) {
  const [schemas, envs] = await catalogue();
  const description = "Optional. It only measures the agent, and lets you watch it.";
  const env = field("env", { type: "string", enum: envs.map(({ id }) => id), description }, "Environment");
  const main = [nameField(), field("seed", { type: "integer", default: 0 }), env];
  const more = [
    ...PARAMS.map((name) => field(`params.${name}`, schemas.UdrlParams.properties[name])),
    field("env_kwargs", { type: "object" }, "The environment’s settings"),
  ];
  const fields = () => [...main, ...more];
  for (const each of source ? fields() : []) {
    const value = valueAt(source, each.name) ?? {};
    if (written(value) !== "{}") each.set(value);
  }
  function read(faults) {
    const job = { algorithm: "udrl", dataset: dataset.id };
    for (const [name, value] of readAll(fields(), faults)) put(job, name, value);
    return job;
  }
  const grid = (some) => div("fields", ...some.map(({ element }) => element));
  const body = card("Learn from it", grid(main), folded("More parameters", grid(more)));
  return form("jobs", "Train", { fields, read }, body);
}

export async function datasetPage(page, { id, query }) {
  const dataset = await get(`datasets/${id}`);
  const source = query.has("from") && (await get(`jobs/${encodeURIComponent(query.get("from"))}`));
  const remove = endButton("datasets", dataset, () => location.replace("#/datasets"));
  const about = facts({
    Id: dataset.id,
    Format: dataset.format,
    Episodes: number(dataset.episodes),
    Steps: number(dataset.steps),
    Stored: when(dataset.created_at),
  });
  fill(
    page,
    div("row", h("h1", {}, title(dataset)), remove),
    card(null, about, dataset.notes.map((note) => soft(note))),
    div("pair", columns(dataset), spread(dataset)),
  );
  page.append(await training(dataset, source));
}
