import { downloadButton, endButton, get, keepFresh } from "./client.js";
import * as dom from "./dom.js";
import { JOB_COLUMNS, liveList, tally } from "./lists.js";

const { card, div, figure, h, soft, table } = dom;

function summary(study) {
  if (!study.summary.length) return soft("No job has succeeded yet.");
  const varied = Object.keys(study.grid).filter((name) => name !== "params.teachers");
  const figures = new Set(study.summary.flatMap(Object.keys).filter((name) => name !== "setting"));
  return table(study.summary, {
    ...Object.fromEntries(varied.map((name) => [name, (row) => figure(row.setting[name])])),
    ...Object.fromEntries(
      [...figures].map((name) => [dom.words(name), (row) => figure(row[name])]),
    ),
  });
}

export function studyPage(page, signal, id) {
  const top = div("stack");
  const draw = dom.redrawn(top, (study) => [
    div(
      "row",
      h("h1", {}, study.name || study.id),
      dom.status(study),
      downloadButton("CSV", `studies/${id}`, { format: "csv" }),
      endButton("studies", study),
    ),
    card("Means, with 95% intervals", summary(study), soft(tally(study))),
  ]);
  const jobs = liveList(signal, "jobs", JOB_COLUMNS, "Its jobs are deleted.", () => ({
    study_id: id,
  }));
  dom.fill(page, top, jobs.element);
  const refresh = async () => {
    const study = await get(`studies/${id}`);
    draw(study);
    return dom.isActive(study);
  };
  return Promise.all([keepFresh(signal, refresh, 1000), jobs.running]);
}
