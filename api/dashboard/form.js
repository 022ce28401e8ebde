// The form for a new job, made from the API's own schemas.

import { get, post, send } from "./client.js";
import { card, div, fill, h, labelled, notify, select, words } from "./dom.js";

const FIRST_ENV = { udrl: "CartPole-v1", cisr: "reins/FrozenLake-v0" };
const IN_VIEW = 4; // specs list the settings that matter most first

// Text that is not JSON goes as it is, and the server says what is wrong with it.
function read(text, kinds) {
  try {
    const value = JSON.parse(text);
    return kinds.has("array") && !Array.isArray(value) ? [value] : value;
  } catch {
    const listed = kinds.has("array") && !kinds.has("string");
    return listed ? text.split(",").map((item) => read(item.trim(), new Set())) : text;
  }
}

function control(schema, options) {
  const shown = Array.isArray(schema.default) ? schema.default.join(", ") : schema.default;
  const placeholder = typeof shown === "object" || shown === undefined ? "default" : String(shown);
  const choices = options.flatMap(
    (option) => option.enum ?? (option.type === "boolean" ? [true, false] : [null]),
  );
  if (choices.includes(null)) {
    const numeric = options.every(({ type }) => ["integer", "number"].includes(type));
    return h(numeric ? "input" : "textarea", { placeholder, rows: 2 });
  }
  const list = select(choices);
  list.prepend(
    new Option(
      placeholder === "default" ? placeholder : `default (${placeholder})`,
      "",
      true,
      true,
    ),
  );
  return list;
}

// A field for each property. Nested objects are spread out, under their dotted names.
function fields(properties, schemas, path) {
  const resolve = (schema) => schemas[schema.$ref?.split("/").at(-1)] ?? schema;
  return Object.entries(properties).flatMap(([name, schema]) => {
    const here = [...path, name];
    if (resolve(schema).properties) return fields(resolve(schema).properties, schemas, here);
    const options = (schema.anyOf ?? [schema]).map(resolve).filter(({ type }) => type !== "null");
    const input = Object.assign(control(schema, options), { name: here.join(".") });
    const kinds = new Set(options.map(({ type }) => type));
    const element = labelled(
      words(here.slice(1).join(": ")),
      input,
      schema.description?.replaceAll("`", ""),
    );
    return {
      element,
      path: here,
      value: () => (input.value.trim() ? read(input.value.trim(), kinds) : undefined),
    };
  });
}

export async function formPage(page) {
  const [openapi, envs] = await Promise.all([
    send("GET", "openapi.json").then((r) => r.json()),
    get("envs"),
  ]);
  const { schemas } = openapi.components;
  const specs = Object.values(schemas)
    .map((each) => each.properties)
    .filter((each) => each?.algorithm?.const);
  const names = specs.map((spec) => spec.algorithm.const);
  const algorithm = select(names, { name: "algorithm", onchange: showParams });
  const env = select(
    envs.items.map(({ id }) => id),
    { name: "env", onchange: showEnv },
  );
  const name = h("input", { name: "name", maxLength: 200 });
  const seed = h("input", { name: "seed", placeholder: "0" });
  const [paramsCard, envCard] = [card(), card()];
  const grid = (some) =>
    div(
      "fields",
      some.map(({ element }) => element),
    );
  let params, envKwargs;

  function showParams() {
    params = fields({ params: specs[algorithm.selectedIndex].params }, schemas, []);
    const more = h("details", {}, h("summary", {}, "More parameters"), grid(params.slice(IN_VIEW)));
    fill(paramsCard, h("h2", {}, "Parameters"), grid(params.slice(0, IN_VIEW)), more);
    env.value = FIRST_ENV[algorithm.value] ?? env.value;
    showEnv();
  }

  function showEnv() {
    envKwargs = fields(envs.items[env.selectedIndex].env_kwargs, schemas, ["env_kwargs"]);
    fill(envCard, h("h2", {}, "The environment’s settings"), grid(envKwargs)).hidden =
      !envKwargs.length;
  }

  async function onsubmit(event) {
    event.preventDefault();
    const job = {
      algorithm: algorithm.value,
      env: env.value,
      name: name.value || null,
      seed: seed.value.trim() || 0,
    };
    for (const { path, value } of [...params, ...envKwargs].filter(
      (each) => each.value() !== undefined,
    )) {
      path.slice(0, -1).reduce((parent, key) => (parent[key] ??= {}), job)[path.at(-1)] = value();
    }
    submit.disabled = true;
    try {
      location.hash = `#/jobs/${(await post("jobs", job)).id}`;
    } catch (error) {
      notify(error.message);
      submit.disabled = false;
    }
  }

  const submit = h("button", { className: "primary" }, "Train");
  const basics = { Algorithm: algorithm, Environment: env, Name: name, Seed: seed };
  const basicsCard = card(
    null,
    div(
      "fields",
      Object.entries(basics).map(([text, input]) => labelled(text, input)),
    ),
  );
  algorithm.value = "udrl";
  showParams();
  const form = h(
    "form",
    { className: "stack", onsubmit },
    basicsCard,
    paramsCard,
    envCard,
    div("row", submit),
  );
  fill(page, h("h1", {}, "New job"), form);
}
