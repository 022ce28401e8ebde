// Several jobs side by side: the settings in which they differ, their results and their curves.

import { charts } from "../chart.js";
import { get, keepFresh } from "../client.js";
import { card, div, fill, h, link, patch, soft, table } from "../dom.js";
import { figure, flattened, isActive, setting, status, title, words, written } from "../format.js";
import { VIEWS } from "../views/index.js";
import { resultFigures } from "./job.js";

const SCORES = ["success_rate", "average_return", "training_failures"];

const settings = ({ algorithm, env, dataset, seed, env_kwargs, params }) =>
  flattened({ algorithm, env, dataset, seed, env_kwargs, params });

function results(job) {
  const scores = (job.result?.teachers ?? []).flatMap((row) =>
    SCORES.map((name) => [`${words(name)} under ${row.teacher}`, figure(row[name])]),
  );
  const opened = link(`jobs/${job.id}`, job.id);
  return { Job: opened, Status: status(job), ...Object.fromEntries(scores), ...resultFigures(job) };
}

// A column for each job, and a row for each of `names`.
function sideBySide(labels, values, names, cell) {
  const columns = labels.map((label, index) => [label, (name) => cell(values[index][name])]);
  return table(names, { "": (name) => name, ...Object.fromEntries(columns) });
}

const namesIn = (objects) => [...new Set(objects.flatMap(Object.keys))];

// One algorithm's parameters say nothing about another's.
function differ(given, name) {
  const groups = Map.groupBy(given, (each) => name.startsWith("params.") && each.algorithm);
  const values = (group) => new Set(group.map((each) => written(each[name] ?? null)));
  return [...groups.values()].some((group) => values(group).size > 1);
}

export async function comparePage(page, { signal, query }) {
  const ids = [...new Set(query.get("jobs")?.split(",").filter(Boolean))];
  if (ids.length < 2) throw new Error("Tick two or more jobs in a list, and press Compare.");
  const [tables, plots] = [div("stack"), charts(signal)];
  const read = async (id) => get(`jobs/${encodeURIComponent(id)}`);
  let jobs = await Promise.all(ids.map(read));
  const readers = jobs.map((job) => VIEWS[job.algorithm]?.curves(job) ?? (() => []));

  async function draw() {
    const labels = jobs.map((job, index) => `${index + 1}. ${title(job)}`);
    const [given, found] = [jobs.map(settings), jobs.map(results)];
    const differing = namesIn(given).filter((name) => differ(given, name));
    patch(
      tables,
      card(
        "Settings that differ",
        differing.length ? sideBySide(labels, given, differing, setting) : soft("None do."),
      ),
      card(
        "Results",
        sideBySide(labels, found, namesIn(found), (value) => value ?? "–"),
      ),
    );
    const curves = await Promise.all(readers.map((reader) => reader()));
    const renamed = (own, index) =>
      own.map((line) => ({
        ...line,
        label: [labels[index], line.label].filter(Boolean).join(" · "),
      }));
    plots.draw(curves.flatMap(renamed));
    return jobs.some(isActive);
  }

  async function follow() {
    jobs = await Promise.all(jobs.map((job) => (isActive(job) ? read(job.id) : job)));
    return draw();
  }

  fill(page, h("h1", {}, "Compare jobs"), tables, plots.element);
  if (await draw()) keepFresh(signal, follow, 2000);
}
