// One job: its state and result, then its algorithm's own view of the metrics.

import { downloadButton, endButton, finishButton, renameButton } from "../actions.js";
import { get, keepFresh } from "../client.js";
import { alert, card, div, facts, fill, folded, h, link, patch, progress, soft } from "../dom.js";
import { isActive, number, status, title, when, words } from "../format.js";
import { VIEWS } from "../views/index.js";

const LABELS = {
  best_success_rate: "Best possible success rate, for any policy",
  steps: "Steps in the environment",
  mean_return: "Mean return at its best command",
};

export function resultFigures({ result }) {
  const numbers = Object.entries(result ?? {}).filter(([, value]) => typeof value === "number");
  return Object.fromEntries(numbers.map(([name, x]) => [LABELS[name] ?? words(name), number(x)]));
}

function state(job) {
  const seconds = (new Date(job.finished_at ?? Date.now()) - new Date(job.started_at)) / 1000;
  const agent = job.result?.agent_id;
  return facts({
    Id: job.id,
    Algorithm: job.algorithm.toUpperCase(),
    Environment: job.env ?? "none",
    Dataset: job.dataset !== null && link(`datasets/${job.dataset}`, job.dataset),
    Seed: job.seed,
    Submitted: when(job.created_at),
    Time: job.started_at !== null && `${number(Math.max(0, Math.round(seconds * 10) / 10))} s`,
    Attempt: job.attempt > 1 && job.attempt,
    Progress: isActive(job) && progress(job),
    Learning: job.finishing && "stopped early",
    ...resultFigures(job),
    Agent: agent && link(`agents/${agent}`, "Command it"),
    Study: job.study_id !== null && link(`studies/${job.study_id}`, job.study_id),
  });
}

export async function jobPage(page, { signal, id }) {
  let job = await get(`jobs/${id}`);
  const [heading, notes, overview] = [div("row"), div("stack"), card()];
  const view = VIEWS[job.algorithm]?.view(job, signal);
  const empty = card();
  const settings = JSON.stringify({ env_kwargs: job.env_kwargs, params: job.params }, null, 2);

  async function changed(deleted) {
    if (deleted) location.replace("#/jobs");
    else drawState(await get(`jobs/${id}`));
  }

  function drawState(job) {
    patch(
      heading,
      h("h1", {}, title(job)),
      status(job),
      renameButton(job, changed),
      link(`${job.dataset ? `datasets/${job.dataset}` : "new"}?from=${job.id}`, "Run again with changes", "button"),
      downloadButton("CSV", `jobs/${id}/metrics`, { format: "csv" }),
      finishButton(job, changed),
      endButton("jobs", job, changed),
    );
    const warnings = job.warnings.map((warning) => h("p", { className: "warning" }, warning));
    patch(notes, job.error && alert(job.error.message), warnings);
    patch(overview, state(job));
  }

  async function draw() {
    drawState(job);
    empty.hidden = await view?.refresh(job);
    patch(empty, soft(isActive(job) ? "No metrics yet." : "No metrics were recorded."));
    return isActive(job);
  }

  empty.hidden = true;
  const details = card(null, folded("Settings", h("pre", {}, settings)));
  fill(page, heading, notes, overview, empty, view?.element, details);
  const follow = async () => ((job = await get(`jobs/${id}`, { wait: 0.7 })), draw());
  if (await draw()) keepFresh(signal, follow, 100);
}
