import { downloadButton, endButton } from "../actions.js";
import { get, keepFresh } from "../client.js";
import { card, div, fill, h, patch, soft, table } from "../dom.js";
import { figureColumns, isActive, setting, status, title } from "../format.js";
import { liveList } from "../live-list.js";
import { compareButton, jobColumns, tally } from "./lists.js";

const HEADINGS = { failure_rate: "Failure rate alone" };
const BEST =
  "“best” marks the highest success rate, and then return, in each environment. " +
  "Where intervals overlap, the lead may be luck.";

const settingColumns = (names) =>
  Object.fromEntries(names.map((name) => [name, (row) => setting(row.setting[name])]));

function summary({ summary: rows, grid }) {
  if (!rows.length) return soft("No job has succeeded.");
  // Teachers that were given by name are told apart by each row's own `teacher`.
  const named = grid["params.teachers"]?.flat().every((teacher) => typeof teacher === "string");
  const varied = Object.keys(grid).filter((name) => !(named && name === "params.teachers"));
  const marked = rows.some((row) => row.best);
  const columns = {
    ...(marked && {
      "": (row) => row.best && h("span", { className: "status succeeded" }, "best"),
    }),
    ...settingColumns(varied),
    ...(rows.some((row) => row.teacher) && { Teacher: (row) => row.teacher }),
    ...figureColumns(rows, [...new Set(rows.flatMap(Object.keys))], HEADINGS),
  };
  return [table(rows, columns), marked && soft(BEST)];
}

export async function studyPage(page, route) {
  const [path, top] = [`studies/${route.id}`, div("stack")];
  const changed = (deleted) => (deleted ? location.replace("#/studies") : refresh());
  let study;

  async function refresh() {
    study = await get(path);
    const csv = downloadButton("CSV", path, { format: "csv" });
    patch(
      top,
      div(
        "row",
        h("h1", {}, title(study)),
        status(study),
        csv,
        endButton("studies", study, changed),
      ),
      card("Means, with 95% intervals", summary(study), soft(`Jobs: ${tally(study) || "none"}.`)),
    );
    return isActive(study);
  }

  if (await refresh()) keepFresh(route.signal, refresh);
  const columns = jobColumns(settingColumns(Object.keys(study.grid)));
  const empty = () => "Its jobs are deleted.";
  const jobs = await liveList(route, "jobs", columns, empty, { study_id: study.id });
  fill(page, top, div("row", h("h2", {}, "Its jobs"), compareButton()), jobs.element);
}
