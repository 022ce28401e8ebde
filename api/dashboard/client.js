// The public API, with the token that this browser signed in with.

import { button, h, isActive, notify } from "./dom.js";

const KEY = "reins-token";

export const signedIn = () => Boolean(localStorage.getItem(KEY));
export const signIn = (token) => localStorage.setItem(KEY, token.trim());

export async function send(method, path, { body, query = {} } = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  const reply = await fetch(`${path}?${new URLSearchParams(given)}`, {
    method,
    headers: { Authorization: `Bearer ${localStorage.getItem(KEY)}` },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && path.startsWith("v1/")) {
    localStorage.removeItem(KEY);
    dispatchEvent(new HashChangeEvent("hashchange"));
    notify("The token was refused.");
  }
  const problem = await reply.json().catch(() => ({ detail: reply.statusText }));
  throw Object.assign(new Error(problem.detail), { status: reply.status });
}

export const get = async (path, query) => (await send("GET", `v1/${path}`, { query })).json();
export const post = async (path, body) => (await send("POST", `v1/${path}`, { body })).json();

// Calls `refresh` until it gives false or the page is left, and outlasts a server's restart.
export async function keepFresh(signal, refresh, milliseconds = 700) {
  let failing = false;
  while (!signal.aborted) {
    try {
      const again = await refresh();
      if (failing) notify("");
      failing = false;
      if (again === false) return;
    } catch (error) {
      if (error.status < 500) throw error;
      if (!signal.aborted) notify(error.message);
      failing = true;
    }
    await new Promise((resume) => setTimeout(resume, milliseconds));
  }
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

// Cancel while a job or study runs, and Delete once it has ended.
export function endButton(kind, item) {
  if (isActive(item)) return button("Cancel", () => post(`${kind}/${item.id}/cancel`));
  return button("Delete", async () => {
    if (!confirm(`Delete ${item.name ?? item.id}, with its metrics and agents?`)) return;
    await send("DELETE", `v1/${kind}/${item.id}`);
    location.hash = `#/${kind}`;
  });
}
