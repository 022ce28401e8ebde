// The part of a study's form that says which settings vary, with a box for each value.

import { button, card, div, fill, labelled, select, soft } from "../dom.js";
import { field, readAll } from "./fields.js";

export function gridEditor() {
  const [rows, list] = [new Set(), div("stack")];
  let offered = [];

  function addRow() {
    const [name, boxes] = [select([], { ariaLabel: "Setting to vary" }), div("fields")];
    const row = { name, values: [] };
    const schema = () => ({
      ...offered.find((each) => each.name === name.value)?.schema,
      description: null,
      default: undefined,
    });

    function show(count) {
      const typed = row.values.map(({ input }) => input.value);
      row.values = Array.from({ length: count }, (_, index) =>
        field(name.value, schema(), `Value ${index + 1}`),
      );
      row.values.forEach(({ input }, index) =>
        Object.assign(input, { name: "", value: typed[index] ?? "" }),
      );
      fill(
        boxes,
        labelled("Setting", name),
        row.values.map(({ element }) => element),
      );
    }

    row.offer = () => {
      // One that is no longer offered stays, and the server then says that it does not fit.
      const [chosen, names] = [name.value, offered.map((each) => each.name)];
      fill(
        name,
        [...new Set([...names, chosen])].filter(Boolean).map((each) => new Option(each, each)),
      );
      name.value = chosen || names[0];
    };
    name.onchange = () => (show(row.values.length), name.focus());
    const remove = button("Remove", () => (rows.delete(row), element.remove()));
    const element = div(
      "varied",
      boxes,
      div(
        "row",
        button("Another value", () => show(row.values.length + 1)),
        remove,
      ),
    );
    row.offer();
    show(2);
    rows.add(row);
    list.append(element);
  }

  function read(faults) {
    const grid = {};
    for (const { name, values } of rows) {
      if (name.value in grid) faults.push([values[0], "This setting is varied twice."]);
      if (!values.some(({ input }) => input.value.trim()))
        faults.push([values[0], "Give a value, or remove the row."]);
      grid[name.value] = readAll(values, faults).map(([, value]) => value);
    }
    return grid;
  }

  function offer(fields) {
    offered = fields;
    rows.forEach((row) => row.offer());
  }

  const about = soft("Every combination of these values runs once with each seed.");
  const element = card(
    "Settings to vary",
    about,
    list,
    div("row", button("Vary a setting", addRow)),
  );
  return { element, read, offer, fields: () => [...rows].flatMap((row) => row.values) };
}
