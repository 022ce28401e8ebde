// Values as people type them. Each reader throws where it would have to guess.

const GROUPED = /^[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*$/;
// In a number that may have a fraction, these could be thousands or decimals.
const AMBIGUOUS = /^[-+]?\d+(,\d{3}|\.\d\d0)$/;
const PLAIN = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;

export function readNumber(typed, whole) {
  let text = typed
    .trim()
    .replace("−", "-")
    .replace(/(?<=\d)[\s_'’](?=\d{3}(?!\d))/g, "");
  if (GROUPED.test(text)) {
    const [thousands, decimals] = [text.replace(/[.,]/g, ""), Number(text.replace(",", "."))];
    if (whole || Number.isNaN(decimals)) text = thousands;
    else if (AMBIGUOUS.test(text))
      throw new Error(`“${text}” is ambiguous; write ${thousands} or ${decimals}.`);
  }
  text = text.replace(",", ".");
  if (!PLAIN.test(text) || !Number.isFinite(+text))
    throw new Error(`“${typed.trim()}” is not a number.`);
  return Number(text);
}

function readJson(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`It is not JSON: ${error.message}`);
  }
}

function readList(text, items) {
  const [numeric, inner] = [isNumeric(items), text.replace(/^[[(]|[\])]$/g, "")];
  if (/["{[]/.test(inner) || text.startsWith("{"))
    return readJson(text.startsWith("[") ? text : `[${text}]`);
  if (numeric && /\d,0\d/.test(inner))
    throw new Error("Commas part the numbers, so write each without one.");
  const parts = inner.split(numeric ? /[,;\s]/ : /[,;\n]/).filter((part) => part.trim());
  return parts.map((part) => read(part, items));
}

const isNumeric = (options) =>
  options.length > 0 && options.every(({ type }) => type === "integer" || type === "number");

// The schemas that a value may meet, apart from null.
export const alternatives = (schema = {}) =>
  (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");

export function read(typed, options) {
  const [text, types] = [typed.trim(), options.map(({ type }) => type)];
  const list = options.find(({ type }) => type === "array");
  if (text.toLowerCase() === "null") return null;
  if (isNumeric(options)) return readNumber(text, !types.includes("number"));
  if (list && !types.includes("string"))
    return readList(text, alternatives(list.items ?? list.prefixItems?.[0]));
  if (/^["{[]/.test(text)) return readJson(text);
  if (types.includes("string")) return text;
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  return /^[-−+.\d][\d\s.,_e+-]*$/i.test(text) ? readNumber(text, false) : text;
}
