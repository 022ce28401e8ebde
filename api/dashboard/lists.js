// Live lists of jobs, studies and agents.

import { endButton, get, keepFresh } from "./client.js";
import * as dom from "./dom.js";

const { button, card, div, fill, figure, h, link, progress, soft, status, table, when } = dom;

export const JOB_COLUMNS = {
  Job: (job) => link(`jobs/${job.id}`, job.name || job.id),
  Status: status,
  Progress: progress,
  Algorithm: (job) => job.algorithm.toUpperCase(),
  Environment: (job) => job.env,
  Seed: (job) => job.seed,
  Submitted: (job) => when(job.created_at),
  "": (job) => endButton("jobs", job),
};

export function liveList(signal, kind, columns, empty, query = () => ({})) {
  const element = card();
  const cursors = [];
  const turn = (move) => () => (move(), refresh());
  const draw = dom.redrawn(element, ({ items, next }) => [
    items.length ? table(items, columns) : soft(empty),
    div(
      "row",
      cursors.length > 0 &&
        button(
          "Newer",
          turn(() => cursors.pop()),
        ),
      next &&
        button(
          "Older",
          turn(() => cursors.push(next)),
        ),
    ),
  ]);
  const refresh = async () => draw(await get(kind, { after: cursors.at(-1), ...query() }));
  const restart = turn(() => cursors.splice(0));
  return { element, restart, running: keepFresh(signal, refresh, 1000) };
}

function show(page, title, list, ...controls) {
  fill(page, div("row", h("h1", {}, title), controls), list.element);
  return list.running;
}

export function jobsPage(page, signal) {
  const statuses = ["all", "queued", "running", "succeeded", "failed", "cancelled"];
  const filter = dom.select(statuses, { ariaLabel: "Status", onchange: () => list.restart() });
  const query = () => ({ status: filter.selectedIndex ? filter.value : null });
  const empty = ["No jobs here. ", link("new", "Train an agent.")];
  const list = liveList(signal, "jobs", JOB_COLUMNS, empty, query);
  return show(page, "Jobs", list, filter);
}

export const tally = (study) =>
  Object.entries(study.counts)
    .map(([name, count]) => `${count} ${name}`)
    .join(", ");

export function studiesPage(page, signal) {
  const columns = {
    Study: (study) => link(`studies/${study.id}`, study.name || study.id),
    Status: status,
    Progress: progress,
    Jobs: tally,
    Submitted: (study) => when(study.created_at),
    "": (study) => endButton("studies", study),
  };
  const empty = "No studies yet. Start one with “reins submit FILE” or POST /v1/studies.";
  return show(page, "Studies", liveList(signal, "studies", columns, empty));
}

export function agentsPage(page, signal) {
  const columns = {
    Agent: (agent) => link(`agents/${agent.id}`, agent.id),
    Algorithm: (agent) => agent.algorithm.toUpperCase(),
    Environment: (agent) => agent.env,
    "Best command": (agent) => figure(agent.best_command?.desired_return),
    Job: (agent) => link(`jobs/${agent.job_id}`, agent.job_id),
    Stored: (agent) => when(agent.created_at),
  };
  const empty = "No agents yet. Each job that succeeds stores its own.";
  return show(page, "Agents", liveList(signal, "agents", columns, empty));
}
