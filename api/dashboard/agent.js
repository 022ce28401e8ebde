// One agent: its calibration, and episodes played to order.

import { chart } from "./chart.js";
import { downloadButton, get, post, send } from "./client.js";
import { button, card, div, facts, figure, fill, h, labelled, link, soft } from "./dom.js";

function calibrationChart(signal, rows) {
  const plot = chart(
    signal,
    "Calibration: achieved return, ± one standard deviation",
    "Commanded return",
  );
  const desired = rows.map((row) => row.desired_return);
  const achieved = (sign) => rows.map((row) => row.mean_return + sign * row.std_return);
  plot.draw(desired, [
    { label: "Achieved", values: achieved(0), low: achieved(-1), high: achieved(1) },
    { label: "Commanded", values: desired, dashed: true },
  ]);
  return plot.element;
}

function slider(name, values, value, least, onchange) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const margin = (high - low || Math.abs(high) || 1) / 10;
  const step = high - low < 20 && least < 0 ? 0.01 : 1;
  const min = Math.max(least, Math.floor(low - margin));
  const caption = h("span");
  const oninput = () => fill(caption, `${name}: ${input.value}`);
  const input = h("input", {
    type: "range",
    min,
    max: Math.ceil(high + margin),
    step,
    oninput,
    onchange,
  });
  const set = (to) => ((input.value = to), oninput());
  set(value);
  return { element: labelled(caption, input), value: () => input.valueAsNumber, set };
}

// One screen that plays an episode. `start` is the row of the calibration that it begins with.
function player(agent, signal, title, rows, start, seed) {
  const screen = h("img", { className: "screen", alt: "The episode", hidden: true });
  const report = h("p", { role: "status" });
  const column = (name) => rows.map((row) => row[name]);
  const sliders = start && {
    desired_return: slider(
      "Return",
      column("desired_return"),
      start.desired_return,
      -Infinity,
      () => play(true),
    ),
    desired_horizon: slider("Horizon", column("desired_horizon"), start.desired_horizon, 1, () =>
      play(),
    ),
  };
  let latest;
  let ownHorizon = false;
  sliders?.desired_horizon.element.addEventListener("input", () => (ownHorizon = true));

  async function play(newReturn) {
    const turn = (latest = {});
    const current = () => turn === latest && !signal.aborted;
    fill(report, "Playing…");
    try {
      // Until its slider is moved, the horizon follows the one that suits the return.
      const horizon = newReturn && !ownHorizon ? null : sliders?.desired_horizon.value();
      const command = sliders && {
        desired_return: sliders.desired_return.value(),
        desired_horizon: horizon,
      };
      const played = await post(`agents/${agent.id}/rollouts`, {
        command,
        episodes: 1,
        seed: seed(),
      });
      if (!current()) return;
      sliders?.desired_horizon.set(played.command.desired_horizon);
      const beyond = played.in_range ? "" : " The command is beyond what it was seen to do.";
      fill(report, `Earned ${figure(played.mean_return)} in ${played.mean_length} steps.${beyond}`);
      const query = { ...played.command, seed: played.seed };
      const film = await (await send("GET", `v1/agents/${agent.id}/video`, { query })).blob();
      if (!current()) return;
      URL.revokeObjectURL(screen.src);
      Object.assign(screen, { src: URL.createObjectURL(film), hidden: false });
    } catch (error) {
      if (current()) report.append(soft(error.message));
    }
  }

  signal.addEventListener("abort", () => URL.revokeObjectURL(screen.src));
  const controls =
    sliders &&
    div(
      "fields",
      Object.values(sliders).map(({ element }) => element),
    );
  return { element: card(title, controls, report, screen), play };
}

export async function agentPage(page, signal, id) {
  const agent = await get(`agents/${id}`);
  const best = agent.best_command;
  const rows = (agent.calibration ?? []).toSorted((a, b) => a.desired_return - b.desired_return);
  let seed = 0;
  const starts = best
    ? { "Command A": best, "Command B": rows[Math.floor(rows.length / 2)] }
    : { Episode: undefined };
  const players = Object.entries(starts).map(([title, start]) =>
    player(agent, signal, title, rows, start, () => seed),
  );
  const playAll = () => Promise.all(players.map((each) => each.play(true)));
  fill(
    page,
    div(
      "row",
      h("h1", {}, agent.id),
      button("Another start", () => ((seed += 1), playAll())),
      downloadButton("Export ONNX", `agents/${id}/export`),
    ),
    card(
      null,
      facts({
        Algorithm: agent.algorithm.toUpperCase(),
        Environment: agent.env,
        Job: link(`jobs/${agent.job_id}`, agent.job_id),
        ...(best && {
          "Best command": `${figure(best.desired_return)} in ${figure(best.desired_horizon)} steps`,
        }),
      }),
    ),
    div(
      "pair",
      players.map((each) => each.element),
    ),
    rows.length > 0 && calibrationChart(signal, rows),
  );
  await playAll();
}
