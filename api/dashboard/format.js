// How values read on a page: figures are rounded, and settings never are.

import { h } from "./dom.js";

const SHOWS = /[\p{L}\p{N}\p{P}\p{S}]/u;

export const isActive = (item) => ["queued", "running"].includes(item.status);
export const when = (time) => new Date(time).toLocaleString();
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const title = ({ name, id }) => (SHOWS.test(name ?? "") ? name : id);
// Names need not be unique.
export const fullTitle = (item) =>
  title(item) === item.id ? item.id : `“${item.name}” (${item.id})`;

export function status(item) {
  const text = item.finishing && isActive(item) ? "finishing" : item.status;
  return h("span", { className: `status ${item.status}` }, text);
}

export function number(value) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  if (size >= 100) return value.toLocaleString(undefined, { maximumFractionDigits: 0 });
  return value.toLocaleString(undefined, {
    // A rate just short of 1 must not read as certainty.
    maximumSignificantDigits: size > 0.999 && size < 1 ? 5 : 3,
    notation: size && size < 1e-4 ? "scientific" : "standard",
  });
}

// A number, or a mean with its interval.
export function figure(value) {
  if (!value?.ci95) return number(value);
  const [low, high] = value.ci95.map(number);
  return h("span", {}, number(value.mean), low !== high && h("small", {}, ` ${low} to ${high}`));
}

export const isKnown = (value) => typeof (value?.ci95 ? value.mean : value) === "number";

// A column for each of these figures that any row has.
export function figureColumns(rows, names, headings = {}) {
  const known = names.filter((name) => rows.some((row) => isKnown(row[name])));
  return Object.fromEntries(
    known.map((name) => [headings[name] ?? words(name), (row) => figure(row[name])]),
  );
}

const isMap = (value) =>
  Array.isArray(value) && value.length > 0 && value.every((row) => /^[SFHG]+$/i.test(row));

export function written(value) {
  if (typeof value === "string") return value;
  if (isMap(value)) return value.join("\n");
  return JSON.stringify(value, null, 1)
    .replace(/(?<=[[{])\n *|\n *(?=[\]}])/g, "")
    .replace(/\n */g, " ");
}

export function setting(value) {
  if (value === undefined) return "–";
  const text = written(value);
  return h("code", { className: text.includes("\n") ? "lines" : "" }, text);
}

// Nested objects as one, under dotted names.
export function flattened(object, prefix = "") {
  const spread = ([name, value]) =>
    value?.constructor === Object
      ? Object.entries(flattened(value, `${prefix}${name}.`))
      : [[prefix + name, value]];
  return Object.fromEntries(Object.entries(object).flatMap(spread));
}
