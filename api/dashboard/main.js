// Signs in, and shows the page that the address names.

import { agentPage } from "./agent.js";
import { send, signedIn, signIn } from "./client.js";
import { card, div, fill, h, labelled, notify } from "./dom.js";
import { formPage } from "./form.js";
import { gamePage } from "./game.js";
import { jobPage } from "./job.js";
import { agentsPage, jobsPage, studiesPage } from "./lists.js";
import { studyPage } from "./study.js";

const PAGES = {
  jobs: jobsPage,
  studies: studiesPage,
  agents: agentsPage,
  new: formPage,
  lake: gamePage,
};
const DETAILS = { jobs: jobPage, studies: studyPage, agents: agentPage };

let leaving = new AbortController();

function signInPage(page) {
  const token = h("input", { type: "password", required: true, autocomplete: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(token.value);
    show();
  };
  const help = "“reins token” prints it. “reins dashboard” prints a link that signs in for you.";
  const submit = h("button", { className: "primary" }, "Sign in");
  const fields = [labelled("Access token", token, help), div("row", submit)];
  fill(page, card("Sign in", h("form", { className: "stack", onsubmit }, fields)));
}

async function redeem(code) {
  history.replaceState(null, "", "#/jobs");
  try {
    signIn((await (await send("POST", "sign-in", { body: { code } })).json()).token);
  } catch (error) {
    if (!signedIn()) notify(error.message);
  }
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  if (signedIn()) notify("");
  if (location.hash.startsWith("#code=")) await redeem(location.hash.slice("#code=".length));
  const [, name = "jobs", id] = location.hash.match(/^#\/(\w+)(?:\/(\w+))?$/) ?? [];
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  }
  const page = div("stack");
  fill(document.querySelector("main"), page);
  const draw = signedIn() ? ((id ? DETAILS : PAGES)[name] ?? jobsPage) : signInPage;
  try {
    await draw(page, leaving.signal, id);
  } catch (error) {
    if (page.isConnected) fill(page, h("p", { className: "alert" }, error.message));
  }
}

addEventListener("hashchange", show);
show();
