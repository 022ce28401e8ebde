// The public API, with the token that this browser signed in with.

import { notify } from "./dom.js";

const KEY = "reins-token";

export const storedToken = () => localStorage.getItem(KEY);

// Null signs out.
export function storeToken(token) {
  if (token === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, token);
  dispatchEvent(new Event("storage"));
}

export const queryString = (query) =>
  new URLSearchParams(Object.entries(query).filter(([, value]) => (value ?? "") !== ""));

export async function send(
  method,
  path,
  { body, query = {}, headers, token = storedToken() } = {},
) {
  // A header holds bytes. Given other characters, `fetch` fails as if the server were down.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token ?? ""));
  const request = {
    method,
    headers: { Authorization: `Bearer ${bytes}`, ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
  };
  const reply = await fetch(`${path}?${queryString(query)}`, request).catch(() => {
    throw Object.assign(new Error("The server does not answer."), { passing: true });
  });
  if (reply.ok) return reply;
  const { status } = reply;
  if (status === 401 && path.startsWith("v1/") && token === storedToken()) {
    storeToken(null);
    notify("The token was refused.");
  }
  const problem = await reply.json().catch(() => ({ detail: `The server answered ${status}.` }));
  throw Object.assign(new Error(problem.detail), {
    status,
    passing: status > 500 || problem.code === "busy",
  });
}

export const get = async (path, query) => (await send("GET", `v1/${path}`, { query })).json();

export const post = async (path, body) => (await send("POST", `v1/${path}`, { body })).json();

// Calls `refresh` now and then, until it gives false or the page is left. It outlasts a restart.
export async function keepFresh(signal, refresh, milliseconds = 1000) {
  for (let again = true, failing = false; again;) {
    await new Promise((resume) => setTimeout(resume, failing ? 1000 : milliseconds));
    if (signal.aborted) return;
    try {
      again = (await refresh()) !== false;
      if (failing && !signal.aborted) notify("");
      failing = false;
    } catch (error) {
      if (!signal.aborted) notify(error.message);
      again = failing = !error.status || error.passing;
    }
  }
}
