// Shows the page that the address names: `#/KIND`, or `#/KIND/ID`, with any `?query`.

import { storedToken, storeToken } from "./client.js";
import { alert, div, fill, link, notify, soft } from "./dom.js";
import { agentPage } from "./pages/agent.js";
import { comparePage } from "./pages/compare.js";
import { datasetPage } from "./pages/dataset.js";
import { jobFormPage, studyFormPage, uploadPage } from "./pages/form.js";
import { gamePage } from "./pages/game.js";
import { jobPage } from "./pages/job.js";
import { agentsPage, datasetsPage, jobsPage, studiesPage } from "./pages/lists.js";
import { redeem, signInPage } from "./pages/sign-in.js";
import { studyPage } from "./pages/study.js";

// Each fills the element that it is given, and returns once there is something to see.
const PAGES = new Map([
  ["jobs", jobsPage],
  ["jobs/", jobPage],
  ["studies", studiesPage],
  ["studies/", studyPage],
  ["agents", agentsPage],
  ["agents/", agentPage],
  ["datasets", datasetsPage],
  ["datasets/", datasetPage],
  ["new-dataset", uploadPage],
  ["new", jobFormPage],
  ["new-study", studyFormPage],
  ["compare", comparePage],
  ["lake", gamePage],
]);
const RETRY_MILLISECONDS = 2000;

const signOut = document.getElementById("sign-out");
const scrolls = new Map();
let leaving = new AbortController();

function missingPage() {
  throw new Error("There is no such page.");
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  if (location.hash.startsWith("#code=")) return redeem(location.hash.slice("#code=".length));
  notify("");
  signOut.hidden = !storedToken();
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const [kind, id = ""] = (path || "jobs").split("/");
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${kind}` ? "page" : null;
  }
  // The browser would restore the scroll too soon, while the page is still empty.
  if (!history.state) history.replaceState(Math.random(), "");
  const [visit, page] = [history.state, div("stack", soft("Loading…"))];
  fill(document.querySelector("main"), page);
  const draw = storedToken() ? (PAGES.get(id ? `${kind}/` : kind) ?? missingPage) : signInPage;
  try {
    await draw(page, { signal, id: encodeURIComponent(id), query: new URLSearchParams(query) });
    if (!signal.aborted) scrollTo(0, scrolls.get(visit) ?? 0);
    addEventListener("scroll", () => history.state === visit && scrolls.set(visit, scrollY), {
      signal,
    });
  } catch (error) {
    fill(
      page,
      alert(error.message),
      error.passing ? soft("Trying again…") : link("jobs", "All jobs"),
    );
    if (error.passing) setTimeout(() => signal.aborted || show(), RETRY_MILLISECONDS);
  }
}

history.scrollRestoration = "manual";
signOut.onclick = () => storeToken(null);
addEventListener("hashchange", show);
addEventListener("storage", show);
show();
