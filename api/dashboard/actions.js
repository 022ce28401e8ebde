// Buttons that act on a job, a study or a dataset. Each that cannot be undone names it, and asks.

import { post, send } from "./client.js";
import { button, h } from "./dom.js";
import { fullTitle, isActive } from "./format.js";

function asking(verb, item, consequence, action) {
  const ariaLabel = `${verb} ${fullTitle(item)}`;
  return button(verb, () => confirm(`${ariaLabel}?\n\n${consequence}`) && action(), { ariaLabel });
}

// Cancel while it runs, and Delete once it has ended. `done` is told whether it was deleted.
export function endButton(kind, item, done) {
  const path = `${kind}/${item.id}`;
  if (isActive(item)) {
    const cancel = () => post(`${path}/cancel`).then(() => done(false));
    return asking("Cancel", item, "What has not succeeded yet will store no agent.", cancel);
  }
  const remove = () => send("DELETE", `v1/${path}`).then(() => done(true));
  const loss =
    kind === "datasets" ? "Agents that learned from it stay." : "Its metrics and agents go with it.";
  return asking("Delete", item, loss, remove);
}

export function finishButton(job, done) {
  const finish = () => post(`jobs/${job.id}/finish`).then(() => done());
  const consequence = "It stops learning, and then measures and stores what it has.";
  return job.status === "running" && !job.finishing && asking("Finish", job, consequence, finish);
}

export function renameButton(job, done) {
  async function rename() {
    const name = prompt(`A name for ${job.id}`, job.name ?? "");
    if (name === null) return;
    await send("PATCH", `v1/jobs/${job.id}`, { body: { name: name.trim() || null } });
    await done();
  }
  return button("Rename", rename, { ariaLabel: `Rename ${fullTitle(job)}` });
}

export function downloadButton(text, path, query) {
  return button(text, async () => {
    const reply = await send("GET", `v1/${path}`, { query });
    const download = reply.headers.get("Content-Disposition").match(/"(.+)"/)[1];
    const href = URL.createObjectURL(await reply.blob());
    h("a", { href, download }).click();
    URL.revokeObjectURL(href);
  });
}
