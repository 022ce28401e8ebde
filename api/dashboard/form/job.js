// The part of a form that says what a job is.

import { post } from "../client.js";
import { card, div, fill, folded, h } from "../dom.js";
import { written } from "../format.js";
import { teachersHelp } from "../teachers.js";
import { field, put, readAll, spread, valueAt } from "./fields.js";

const FIRST_ENV = { udrl: "CartPole-v1", cisr: "reins/FrozenLake-v0" };
const IN_VIEW = 4; // specs list the settings that matter most first

const grid = (fields) =>
  div(
    "fields",
    fields.map(({ element }) => element),
  );

function choice(name, values, label) {
  const made = field(name, { type: "string", enum: values }, label);
  made.input.options[0].remove();
  return made;
}

// `labels` are the fields that go beside the algorithm and the environment.
export function jobEditor(schemas, envs, labels, onShown = () => {}) {
  const specs = Object.values(schemas)
    .map((each) => each.properties)
    .filter((each) => each?.algorithm?.const);
  const algorithm = choice(
    "algorithm",
    specs.map((spec) => spec.algorithm.const),
  );
  const env = choice(
    "env",
    envs.map(({ id }) => id),
    "Environment",
  );
  const [paramsCard, envCard, help] = [card(), card(), teachersHelp()];
  // A field is kept while it is out of sight, with what was typed in it.
  const made = new Map();
  let params, envKwargs, envChosen, latest;
  let unlisted = {};

  function kept(owner, [name, schema]) {
    const key = `${owner} ${name}`;
    if (!made.has(key)) made.set(key, field(name, schema));
    const before = [...(params ?? []), ...(envKwargs ?? [])].find((each) => each.name === name);
    if (before?.input.value) made.get(key).input.value = before.input.value;
    return made.get(key);
  }

  function show() {
    const [spec, { id, env_kwargs }] = [
      specs[algorithm.input.selectedIndex],
      envs[env.input.selectedIndex],
    ];
    const settings = { ...unlisted[id], ...env_kwargs };
    params = spread({ params: spec.params }, schemas, "").map((each) =>
      kept(algorithm.input.value, each),
    );
    envKwargs = spread(settings, schemas, "env_kwargs.").map((each) => kept(id, each));
    const more = folded("More parameters", grid(params.slice(IN_VIEW)));
    more.open = params.slice(IN_VIEW).some(({ input }) => input.value);
    fill(paramsCard, h("h2", {}, "Parameters"), grid(params.slice(0, IN_VIEW)), help, more);
    fill(envCard, h("h2", {}, "The environment’s settings"), grid(envKwargs)).hidden =
      !envKwargs.length;
    onShown([env, ...params, ...envKwargs]);
  }

  const fields = () => [algorithm, env, ...params, ...envKwargs];

  function read(faults, some = fields()) {
    const job = {};
    for (const [name, value] of readAll(some, faults)) put(job, name, value);
    return job;
  }

  // Defaults follow the environment and the other settings, so only the server knows them.
  async function showDefaults() {
    const check = (some) => post("jobs/check", read([], some));
    const shown = params;
    const request = (latest = check(fields())
      .catch(() => check([algorithm, env]))
      .catch(() => ({})));
    const job = await request;
    if (request !== latest) return job;
    for (const each of shown) if (!each.input.value) each.showDefault(valueAt(job, each.name));
    return job;
  }

  // Fills in only what a stored job has of its own, so that the rest follows any change.
  async function copy(job) {
    if (!envs.some(({ id }) => id === job.env))
      throw new Error(`This server no longer has ${job.env}.`);
    [algorithm.input.value, env.input.value, envChosen] = [job.algorithm, job.env, true];
    unlisted = {
      [job.env]: Object.fromEntries(Object.keys(job.env_kwargs).map((name) => [name, {}])),
    };
    show();
    const take = (some, usual) => {
      for (const each of some) {
        const own = valueAt(job, each.name);
        if (own !== undefined && written(own) !== written(usual(each) ?? null)) each.set(own);
      }
    };
    take(
      [...envKwargs, ...params.filter(({ name }) => name.endsWith(".preset"))],
      ({ schema }) => schema.default,
    );
    // Twice, since a setting that is filled in can move the default of another.
    for (let pass = 0; pass < 2; pass++) {
      const defaults = await showDefaults();
      take(params, ({ name }) => valueAt(defaults, name));
    }
    show();
  }

  algorithm.input.onchange = () => {
    if (!envChosen) env.input.value = FIRST_ENV[algorithm.input.value] ?? env.input.value;
    show();
  };
  env.input.onchange = () => ((envChosen = true), show());
  algorithm.input.value = "udrl";
  algorithm.input.onchange();
  const element = div("stack", card(null, grid([algorithm, env, ...labels])), paramsCard, envCard);
  element.onchange = showDefaults;
  return { element, fields, read, copy, showDefaults };
}
