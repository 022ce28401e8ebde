// The lists of jobs, studies and agents.

import { endButton } from "../actions.js";
import { button, div, fill, h, link, notify, progress, select } from "../dom.js";
import { fullTitle, number, status, title, when } from "../format.js";
import { liveList } from "../live-list.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

// The jobs that are ticked stay so from page to page.
const ticked = new Set();

function tick(job) {
  const onchange = ({ target }) => ticked[target.checked ? "add" : "delete"](job.id);
  const ariaLabel = `Compare ${fullTitle(job)}`;
  return h("input", { type: "checkbox", checked: ticked.has(job.id), ariaLabel, onchange });
}

export const compareButton = () =>
  button("Compare", () => {
    if (ticked.size < 2) throw new Error("Tick two or more jobs to compare.");
    location.hash = `#/compare?jobs=${[...ticked].join()}`;
    ticked.clear();
  });

export const jobColumns = (middle) => (refresh) => ({
  Job: (job) => div("ticked", tick(job), link(`jobs/${job.id}`, title(job))),
  Status: status,
  Progress: progress,
  ...middle,
  Seed: (job) => job.seed,
  Submitted: (job) => when(job.created_at),
  "": (job) => endButton("jobs", job, (deleted) => (deleted && ticked.delete(job.id), refresh())),
});

const TASK_COLUMNS = {
  Algorithm: (item) => item.algorithm.toUpperCase(),
  Environment: (item) => item.env ?? "none: a dataset",
};

export const tally = (study) =>
  Object.entries(study.counts)
    .map(([name, count]) => `${count} ${name}`)
    .join(", ");

export const agentTitle = (agent) =>
  [title({ name: agent.job_name, id: agent.env ?? agent.id }), agent.teacher].filter(Boolean).join(" · ");

function show(page, heading, list, ...controls) {
  fill(page, div("row", h("h1", {}, heading), controls), list.element);
}

export async function jobsPage(page, route) {
  const filters = { name: route.query.get("name"), status: route.query.get("status") };
  const empty = () =>
    filters.name || filters.status
      ? "No job matches."
      : ["No jobs yet. ", link("new", "Train an agent.")];
  const list = await liveList(route, "jobs", jobColumns(TASK_COLUMNS), empty, filters);
  const filter = (name) => (event) =>
    list.filter({ [name]: event.target.value.trim() }).catch((error) => notify(error.message));
  const search = h("input", {
    type: "search",
    placeholder: "Search by name",
    ariaLabel: "Search by name",
    maxLength: 200,
    value: filters.name ?? "",
    oninput: filter("name"),
  });
  const states = select(STATUSES, { ariaLabel: "Status", onchange: filter("status") });
  states.prepend(new Option("any status", ""));
  states.value = filters.status ?? "";
  show(page, "Jobs", list, search, states, compareButton());
}

export async function studiesPage(page, route) {
  const columns = (refresh) => ({
    Study: (study) => link(`studies/${study.id}`, title(study)),
    Status: status,
    Progress: progress,
    Jobs: tally,
    Submitted: (study) => when(study.created_at),
    "": (study) => endButton("studies", study, refresh),
  });
  const empty = () => "No studies yet. A study runs a job over several settings and seeds.";
  const list = await liveList(route, "studies", columns, empty);
  show(page, "Studies", list, link("new-study", "New study", "button"));
}

export async function datasetsPage(page, route) {
  const columns = (refresh) => ({
    Dataset: (dataset) => link(`datasets/${dataset.id}`, title(dataset)),
    Episodes: (dataset) => number(dataset.episodes),
    Steps: (dataset) => number(dataset.steps),
    "Median return": (dataset) => number(dataset.returns.median),
    Stored: (dataset) => when(dataset.created_at),
    "": (dataset) => endButton("datasets", dataset, refresh),
  });
  const empty = () => "No datasets yet. Upload a table of past decisions to learn from it.";
  const list = await liveList(route, "datasets", columns, empty);
  show(page, "Datasets", list, link("new-dataset", "Upload", "button"));
}

export async function agentsPage(page, route) {
  const columns = () => ({
    Agent: (agent) => link(`agents/${agent.id}`, agentTitle(agent)),
    ...TASK_COLUMNS,
    "Mean return": (agent) => number(agent.average_return ?? bestRow(agent)?.mean_return),
    Job: (agent) => link(`jobs/${agent.job_id}`, agent.job_id),
    Stored: (agent) => when(agent.created_at),
  });
  const empty = () => "No agents yet. Each job that succeeds stores its own.";
  show(page, "Agents", await liveList(route, "agents", columns, empty));
}

const bestRow = ({ calibration, best_command }) =>
  calibration?.find(
    (row) => row.desired_return === best_command.desired_return && (row.max_cost ?? null) === null,
  );
