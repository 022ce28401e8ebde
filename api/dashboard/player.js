// One screen that plays an agent's episodes, with the command for them if the agent takes one.

import { post, send } from "./client.js";
import { commandControls, commandInWords } from "./command.js";
import { alert, card, fill, h, soft } from "./dom.js";
import { number } from "./format.js";

function inWords({ command, episodes: [episode], in_range }, asked) {
  return [
    command && `Asked for ${commandInWords(command, asked)}. `,
    `Earned ${number(episode.return)} in ${episode.length} steps. `,
    episode.cost !== null && `Cost: ${number(episode.cost)}. `,
    episode.failures > 0 && `Failures: ${episode.failures}. `,
    !in_range && "The command is beyond what it was seen to do.",
  ];
}

// `start` is what its command begins with, and `seed` gives the episode's.
export function player(agent, signal, title, start, seed) {
  const screen = h("img", { className: "screen", alt: "The episode", hidden: true });
  const report = h("div", { role: "status", className: "report" });
  const controls = start && commandControls(agent, start, () => play());
  let playing, outdated;

  async function episode() {
    const request = { command: controls?.read(), episodes: 1, seed: seed() };
    const played = await post(`agents/${agent.id}/rollouts`, request);
    if (outdated) return {};
    controls?.show(played.command);
    const query = { ...played.command, seed: played.seed };
    const words = inWords(played, request.command);
    return send("GET", `v1/agents/${agent.id}/video`, { query }).then(
      async (reply) => ({ words, film: await reply.blob() }),
      (error) => ({ words: [words, soft(error.message)] }),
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
