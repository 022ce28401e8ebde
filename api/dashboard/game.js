// A lake to walk on. The server replays every move, so the rules are those that students meet.

import { post } from "./client.js";
import { button, card, div, figure, fill, h, labelled, notify, select, soft } from "./dom.js";
import { drawLake, LEGEND } from "./lake.js";

const MOVES = { ArrowLeft: "←", ArrowDown: "↓", ArrowRight: "→", ArrowUp: "↑" };
const TEACHERS = ["back:6", "back:3", "sr1", "sr2", "hr", "none"];
const OUTCOMES = {
  goal: "You reached the goal.",
  hole: "You fell into a hole.",
  restart: "The teacher ended the episode.",
  timeout: "You ran out of steps.",
};

export function gamePage(page, signal) {
  // A list that kept the focus would take the arrow keys for itself.
  const onchange = (event) => (event.target.blur(), restart());
  const env = select(["reins/FrozenLake-v0", "reins/FrozenSmiley-v0"], { onchange });
  const teacher = select(TEACHERS, { onchange });
  const canvas = h("canvas", { className: "lake" });
  const report = h("p", { role: "status" });
  let game, latest, over;

  async function draw() {
    const asked = (latest = post("lakes/play", game));
    const { map, start, triggers, steps, slip } = await asked;
    if (asked !== latest) return;
    const path = [start, ...steps.map((step) => step.cell)];
    drawLake(canvas, { map, triggers, paths: [path], player: path.at(-1) });
    const last = steps.at(-1);
    const earned = steps.reduce((sum, step) => sum + step.reward, 0);
    const rescues = steps.filter((step) => step.rescued).length;
    const usual = last?.rescued
      ? "The teacher put you back."
      : `${figure(100 * slip)}% of moves slip sideways.`;
    fill(
      report,
      `Steps ${steps.length}, return ${figure(earned)}, rescues ${rescues}. `,
      OUTCOMES[last?.outcome] ?? usual,
    );
    over = Boolean(last?.outcome);
  }

  function restart() {
    const seed = Math.floor(Math.random() * 2 ** 31);
    [game, over] = [{ env: env.value, intervention: teacher.value, actions: [], seed }, false];
    return draw();
  }

  function move(action) {
    if (over) return;
    game.actions.push(action);
    draw().catch((error) => notify(error.message));
  }

  function onKey(event) {
    if (!(event.key in MOVES) || event.target.matches("select")) return;
    event.preventDefault();
    move(Object.keys(MOVES).indexOf(event.key));
  }

  addEventListener("keydown", onKey, { signal });
  const arrows = Object.values(MOVES).map((arrow, action) => button(arrow, () => move(action)));
  fill(
    page,
    h("h1", {}, "Walk the lake"),
    card(
      null,
      div("fields", labelled("Lake", env), labelled("Teacher", teacher)),
      div("row", arrows, button("New game", restart)),
      report,
      canvas,
      soft(`Move with the arrow keys. ${LEGEND}`),
    ),
  );
  return restart();
}
