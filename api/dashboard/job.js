// One job: its state and result, then its algorithm's own view of the metrics.

import { cisrView } from "./cisr.js";
import { downloadButton, endButton, get, keepFresh } from "./client.js";
import * as dom from "./dom.js";
import { udrlView } from "./udrl.js";

const { card, div, figure, h, link } = dom;
const VIEWS = { udrl: udrlView, cisr: cisrView };

function state(job) {
  const end = job.finished_at ? new Date(job.finished_at) : new Date();
  const results = Object.entries(job.result ?? {}).filter(([, value]) => typeof value === "number");
  const agent = job.result?.agent_id;
  return dom.facts({
    Algorithm: job.algorithm.toUpperCase(),
    Environment: job.env,
    Seed: job.seed,
    Submitted: dom.when(job.created_at),
    ...(job.started_at && {
      Time: `${figure(Math.round((end - new Date(job.started_at)) / 100) / 10)} s`,
    }),
    ...(job.attempt > 1 && { Attempt: job.attempt }),
    ...(dom.isActive(job) && { Progress: dom.progress(job) }),
    ...Object.fromEntries(results.map(([name, value]) => [dom.words(name), figure(value)])),
    ...(agent && { Agent: link(`agents/${agent}`, "Command it") }),
    ...(job.study_id && { Study: link(`studies/${job.study_id}`, job.study_id) }),
  });
}

export async function jobPage(page, signal, id) {
  let job = await get(`jobs/${id}`);
  const [title, overview] = [div("row"), div("stack")];
  const drawTitle = dom.redrawn(title, () => [
    h("h1", {}, job.name || job.id),
    dom.status(job),
    downloadButton("CSV", `jobs/${id}/metrics`, { format: "csv" }),
    endButton("jobs", job),
  ]);
  const drawOverview = dom.redrawn(overview, () => [
    job.error && h("p", { className: "alert" }, job.error.message),
    job.warnings.map((warning) => h("p", { className: "warning" }, warning)),
    card(null, state(job)),
  ]);
  const view = VIEWS[job.algorithm]?.(job, signal);
  const empty = card(null, dom.soft("No metrics have been recorded."));
  const settings = JSON.stringify({ env_kwargs: job.env_kwargs, params: job.params }, null, 2);
  const details = h(
    "details",
    { className: "card" },
    h("summary", {}, "Settings"),
    h("pre", {}, settings),
  );
  dom.fill(page, title, overview, empty, view?.element, details);

  await keepFresh(
    signal,
    async () => {
      drawTitle(job.status);
      drawOverview(job);
      empty.hidden = await view?.refresh(job);
      if (!dom.isActive(job)) return false;
      job = await get(`jobs/${id}`, { wait: 0.5 });
    },
    100,
  );
}
