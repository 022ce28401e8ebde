// A lake to walk on. The server replays every move, so the rules are those that students meet.

import { keepFresh, post } from "../client.js";
import { button, card, div, fill, h, notify, soft } from "../dom.js";
import { number } from "../format.js";
import { drawLake, legend } from "../lake.js";
import { TEACHERS } from "../teachers.js";

const MOVES = { ArrowLeft: "←", ArrowDown: "↓", ArrowRight: "→", ArrowUp: "↑" };
const CHOICES = {
  env: ["reins/FrozenLake-v0", "reins/FrozenSmiley-v0"],
  intervention: ["back:6", "back:3", "sr1", "sr2", "hr", "none"],
};
const OUTCOMES = {
  goal: "You reached the goal.",
  hole: "You fell into a hole.",
  restart: "The teacher ended the episode.",
  timeout: "You ran out of steps.",
};

const afresh = () => ({ actions: [], seed: Math.floor(Math.random() * 2 ** 31) });

function inWords({ steps, slip }) {
  const last = steps.at(-1);
  const earned = steps.reduce((sum, step) => sum + step.reward, 0);
  const rescues = steps.filter((step) => step.rescued).length;
  const usual = last?.rescued
    ? "The teacher put you back."
    : `${number(100 * slip)}% of moves slip sideways.`;
  return `Steps ${steps.length}, return ${number(earned)}, rescues ${rescues}. ${OUTCOMES[last?.outcome] ?? usual}`;
}

export async function gamePage(page, { signal }) {
  const canvas = h("canvas", { className: "lake", role: "img" });
  const [report, about, key] = [h("p", { role: "status" }), soft(), soft()];
  // `wanted` runs ahead of `shown` by the moves that the server has yet to answer.
  let wanted = { env: CHOICES.env[0], intervention: CHOICES.intervention[0], ...afresh() };
  let shown, over, offline;

  // Buttons, since a list would take the arrow keys for itself.
  const choices = Object.entries(CHOICES).map(([field, values]) =>
    values.map((value) => button(value, () => change({ [field]: value, ...afresh() }), { value })),
  );

  async function draw() {
    const game = wanted;
    const played = await post("lakes/play", game);
    if (game !== wanted) return;
    const path = [played.start, ...played.steps.map((step) => step.cell)];
    drawLake(canvas, { ...played, paths: [path], player: path.at(-1) });
    fill(report, inWords(played));
    fill(about, TEACHERS[game.intervention.replace(/:\d+/, ":X")]);
    fill(key, `Move with the arrow keys. ${legend(played.triggers)}`);
    for (const choice of choices.flat())
      choice.ariaPressed = [game.env, game.intervention].includes(choice.value);
    [shown, over] = [game, Boolean(played.steps.at(-1)?.outcome)];
    if (offline) notify("");
    offline = false;
  }

  async function change(fields) {
    wanted = { ...wanted, ...fields };
    await draw().catch((error) => {
      if (signal.aborted) return;
      wanted = shown;
      notify(error.message);
      if (!offline) keepFresh(signal, () => offline && draw());
      offline = true;
    });
  }

  const move = (action) => void (over || change({ actions: [...wanted.actions, action] }));

  function onKey(event) {
    if (!(event.key in MOVES) || event.altKey || event.metaKey) return; // those go back and forth
    event.preventDefault();
    move(Object.keys(MOVES).indexOf(event.key));
  }

  await draw();
  addEventListener("keydown", onKey, { signal });
  const group = (name, buttons) =>
    h("div", { className: "row", role: "group", ariaLabel: name }, h("span", {}, name), buttons);
  const arrows = Object.values(MOVES).map((arrow, action) => button(arrow, () => move(action)));
  fill(
    page,
    h("h1", {}, "Walk the lake"),
    card(null, div("stack", group("Lake", choices[0]), group("Teacher", choices[1])), about),
    card(
      null,
      div(
        "row",
        arrows,
        button("New game", () => change(afresh())),
      ),
      report,
      canvas,
      key,
    ),
  );
}
