// A form's fields, made from the API's own schemas.

import { h, labelled, select } from "../dom.js";
import { words, written } from "../format.js";
import { alternatives, read } from "./reading.js";

function control(options) {
  const choices = options.flatMap(
    (option) => option.enum ?? (option.type === "boolean" ? [true, false] : [null]),
  );
  if (!choices.includes(null)) return select(["", ...choices]);
  const oneLine = options.every(({ type }) => ["integer", "number", "string"].includes(type));
  return oneLine ? h("input") : h("textarea", { spellcheck: false });
}

// `name` is its dotted path in the request. Left empty, it is not sent.
export function field(name, schema, label = words(name.split(".").slice(1).join(": ") || name)) {
  const options = alternatives(schema);
  const input = Object.assign(control(options), { name, ariaLabel: label });
  const fault = h("small", { className: "fault", role: "alert", hidden: true });
  const help = schema.description && h("small", {}, schema.description.replaceAll("`", ""));
  const self = {
    name,
    schema,
    input,
    element: labelled(label, input, fault, help),
    value: () => (input.value.trim() ? read(input.value, options) : undefined),
    set: (value) => (input.value = written(value)),
    showDefault(value) {
      const text = value === null ? "not set" : value === undefined ? "" : written(value);
      if (input.options) input.options[0].text = text && `${text} (default)`;
      else input.placeholder = text;
    },
    showFault(message) {
      Object.assign(fault, { textContent: message, hidden: !message });
      input.ariaInvalid = message ? true : null;
    },
  };
  self.showDefault(schema.default);
  return self;
}

// The schema of each field by its name. Nested objects are spread out, under dotted names.
export function spread(properties, schemas, prefix) {
  return Object.entries(properties).flatMap(([name, schema]) => {
    const inner = schemas[schema.$ref?.split("/").at(-1)]?.properties;
    return inner ? spread(inner, schemas, `${prefix}${name}.`) : [[prefix + name, schema]];
  });
}

export const valueAt = (object, name) => name.split(".").reduce((part, key) => part?.[key], object);

export function put(object, name, value) {
  const keys = name.split(".");
  keys.slice(0, -1).reduce((parent, key) => (parent[key] ??= {}), object)[keys.at(-1)] = value;
}

// The value of each field that is filled in. One that cannot be read goes to `faults` instead.
export function readAll(fields, faults) {
  return fields.flatMap((each) => {
    try {
      const value = each.value();
      return value === undefined ? [] : [[each.name, value]];
    } catch (error) {
      faults.push([each, error.message]);
      return [];
    }
  });
}
