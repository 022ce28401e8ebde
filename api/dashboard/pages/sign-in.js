import { send, storedToken, storeToken } from "../client.js";
import { button, card, div, fill, h, labelled, notify } from "../dom.js";

const HELP = "“reins token” prints it. “reins dashboard” prints a link that signs in for you.";

export function signInPage(page) {
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  async function signIn() {
    const token = input.value.trim();
    await send("GET", "v1/jobs", { query: { limit: 1 }, token }).catch((error) => {
      const quotes = /["'‘’“”„«»]/.test(token) ? " Enter it without quotation marks." : "";
      throw error.passing ? error : new Error(`The token was refused.${quotes}`);
    });
    storeToken(token);
  }
  const submit = button("Sign in", signIn, { type: "submit", className: "primary" });
  const onsubmit = (event) => event.preventDefault();
  const fields = [labelled("Access token", input, h("small", {}, HELP)), div("row", submit)];
  fill(page, card("Sign in", h("form", { className: "stack", onsubmit }, fields)));
}

export async function redeem(code) {
  history.replaceState(null, "", "#/jobs");
  try {
    storeToken((await (await send("POST", "sign-in", { body: { code } })).json()).token);
  } catch (error) {
    storeToken(storedToken());
    if (!storedToken()) notify(error.message);
  }
}
