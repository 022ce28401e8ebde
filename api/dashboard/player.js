// One screen that plays an agent's episodes, with the command for them if the agent takes one.

import { post, send } from "./client.js";
import { alert, card, div, fill, h, soft } from "./dom.js";
import { number } from "./format.js";
import { readNumber } from "./form/reading.js";

// A slider over about these values, beside a box in which any number can be typed.
function dial(name, values, least, changed) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const size = high - low || Math.abs(high) || 1;
  const step = least > 0 ? 1 : Math.min(1, 10 ** Math.floor(Math.log10(size / 50)));
  const [min, max] = [Math.max(least, low - size / 10), high + size / 10].map(
    (end) => +(Math.round(end / step) * step).toPrecision(12),
  );
  const box = h("input", { ariaLabel: name, size: 8, onchange: changed });
  const oninput = () => ((box.value = slider.value), changed());
  const slider = h("input", {
    type: "range",
    ariaLabel: `${name} slider`,
    min,
    max,
    step,
    oninput,
  });
  const element = div("dial", h("span", {}, name), slider, box);
  const set = (value) => (box.value = slider.value = value);
  function read() {
    try {
      return (slider.value = readNumber(box.value, least > 0));
    } catch (error) {
      throw new Error(`${name}: ${error.message}`);
    }
  }
  return { element, set, read };
}

function commandControls(rows, start, changed) {
  const column = (name) => rows.map((row) => row[name]);
  const follows = h("input", { type: "checkbox", checked: true, onchange: changed });
  const wanted = dial("Return", column("desired_return"), -Infinity, changed);
  const horizon = dial(
    "Horizon",
    column("desired_horizon"),
    1,
    () => ((follows.checked = false), changed()),
  );
  wanted.set(start.desired_return);
  horizon.set(start.desired_horizon);
  const option = h("label", { className: "ticked" }, follows, "The horizon follows the return");
  return {
    element: div("dials", wanted.element, horizon.element, option),
    read: () => ({
      desired_return: wanted.read(),
      desired_horizon: follows.checked ? null : horizon.read(),
    }),
    show: (command) => follows.checked && horizon.set(command.desired_horizon),
  };
}

function inWords({ command, episodes: [episode], in_range }) {
  return [
    command && `Asked for ${command.desired_return} in ${command.desired_horizon} steps. `,
    `Earned ${number(episode.return)} in ${episode.length} steps. `,
    episode.failures > 0 && `Failures: ${episode.failures}. `,
    !in_range && "The command is beyond what it was seen to do.",
  ];
}

// `start` is the command that it begins with, and `seed` gives the episode's.
export function player(agent, signal, title, start, seed) {
  const screen = h("img", { className: "screen", alt: "The episode", hidden: true });
  const report = h("div", { role: "status", className: "report" });
  const controls = start && commandControls(agent.calibration, start, () => play());
  let playing, outdated;

  async function episode() {
    const request = { command: controls?.read(), episodes: 1, seed: seed() };
    const played = await post(`agents/${agent.id}/rollouts`, request);
    if (outdated) return {};
    controls?.show(played.command);
    const query = { ...played.command, seed: played.seed };
    return send("GET", `v1/agents/${agent.id}/video`, { query }).then(
      async (reply) => ({ words: inWords(played), film: await reply.blob() }),
      (error) => ({ words: [inWords(played), soft(error.message)] }),
    );
  }

  // One episode is asked for at a time. The words and the film then change together.
  async function play() {
    outdated = screen.ariaBusy = true;
    fill(report, "Playing…");
    if (playing) return;
    playing = true;
    let shown;
    while (outdated && !signal.aborted) {
      outdated = false;
      shown = await episode().catch((error) => ({ words: alert(error.message) }));
    }
    playing = false;
    if (signal.aborted) return;
    URL.revokeObjectURL(screen.src);
    if (shown.film) screen.src = URL.createObjectURL(shown.film);
    Object.assign(screen, { hidden: !shown.film, ariaBusy: null });
    fill(report, shown.words);
  }

  signal.addEventListener("abort", () => URL.revokeObjectURL(screen.src));
  return { element: card(title, controls?.element, report, screen), play };
}
