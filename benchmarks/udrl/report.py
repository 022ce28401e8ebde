"""Rewrites the tables between the markers of docs/udrl-results.md, and draws its plots."""

import re
from collections.abc import Iterable
from pathlib import Path
from statistics import mean, median
from typing import Any

from matplotlib.figure import Figure

from benchmarks.udrl.runs import COMMANDS, HORIZONS, LANDER, SCORED, TARGETS, Json

DOCS = Path(__file__).parents[2] / "docs"
Results = dict[str, list[Json]]


def table(header: list[str], rows: Iterable[list[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def listed(values: Iterable[float], form: str = ".4g") -> str:
    return ", ".join(format(value, form) for value in values)


def scores(results: Results, names: dict[str, str]) -> str:
    def row(label: str, runs: list[Json]) -> list[Any]:
        means = [run["best"]["mean"] for run in runs]
        steps, seconds = (median(run[key] for run in runs) for key in ("steps", "seconds"))
        return [label, f"**{mean(means):.4g}**", listed(means), f"{steps:,.0f}", f"{seconds:.0f}"]

    rows = (row(label, results[name]) for label, name in names.items() if name in results)
    return table(["Job", "Mean", "Each seed", "Steps (median)", "Seconds (median)"], rows)


def race(results: Results) -> str:
    def row(env: str) -> list[Any]:
        ours, theirs = ([r["seconds"] for r in results[f"{k}/{env}"]] for k in ("race", "ppo"))
        sides = [f"**{median(side):.1f}** ({listed(side, '.1f')})" for side in (ours, theirs)]
        scored = listed((run["best"]["mean"] for run in results[f"race/{env}"]), ".0f")
        return [env, TARGETS[env], *sides, f"{median(ours) / median(theirs):.2f}", scored]

    header = ["Environment", "Target", "Reins, s", "PPO, s", "Ratio", "Reins's agents score"]
    return table(header, (row(env) for env in TARGETS if f"race/{env}" in results))


def obedience(runs: list[Json]) -> str:
    rows = []
    for asked in zip(*(run["returns"] for run in runs), strict=True):
        desired, means = asked[0]["desired_return"], [found["mean"] for found in asked]
        misses = mean(abs(m - desired) for m in means), mean(found["miss"] for found in asked)
        rows.append([desired, listed(means, ".0f"), *misses, mean(f["length"] for f in asked)])
    rows.append(["**All**", "", *(mean(row[column] for row in rows) for column in (2, 3, 4))])
    header = ["Command", "Mean return, each seed", "Miss of the mean", "Miss of one episode"]
    return table([*header, "Length"], ([*r[:2], *(f"{x:.1f}" for x in r[2:])] for r in rows))


def horizons(runs: list[Json]) -> str:
    def row(index: int) -> list[Any]:
        lengths, means = (
            [r["horizons"][index][key] for r in runs] for key in ("median_length", "mean")
        )
        return [
            HORIZONS[index],
            f"{mean(lengths):.0f}",
            listed(lengths, ".0f"),
            f"{mean(means):.0f}",
        ]

    header = ["Asked for 250 in", "Median length, averaged", "Each seed", "Mean return"]
    return table(header, map(row, range(len(HORIZONS))))


def safety(results: Results) -> str:
    names = {
        "reins/FrozenLake-v0, `back:6`": "teacher/lake",
        "LunarLander-v3 to 200, `narrow-wide`": "teacher/lander",
        "LunarLander-v3 to 200, no teacher": f"race/{LANDER}",
    }
    rows = (
        [
            label,
            listed(run["training_failures"] for run in results[name]),
            listed((run["best"]["mean"] for run in results[name]), ".3g"),
            listed(run["best"]["positive"] for run in results[name]) if "lake" in name else "",
        ]
        for label, name in names.items()
        if name in results
    )
    return table(["Job", "Training failures", "Mean return", "Reaches the goal"], rows)


def costs(run: Json) -> str:
    parts = {"Bare environment steps and resets": run["environment"], "Learning": run["learning"]}
    parts["Choosing actions, wrappers and the rest"] = run["seconds"] - sum(parts.values())
    rows = (
        [name, f"{s:.1f}", f"{1e6 * s / run['steps']:.1f}", f"{s / run['seconds']:.0%}"]
        for name, s in parts.items()
    )
    memory = ", ".join(f"{mb:.0f} MB by step {int(at):,}" for at, mb in run["peak_mb"].items())
    return table(["Part", "Seconds", "µs a step", "Share"], rows) + (
        f"\nThe process peaks at {memory}. The longest trainer step takes"
        f" {run['longest_step']:.2f} s. A checkpoint is {run['checkpoint_mb']:.1f} MB and takes"
        f" {1000 * run['checkpoint_seconds']:.0f} ms to build.\n"
    )


def draw(results: Results) -> None:
    figure = Figure(figsize=(12, 3.6), layout="tight")
    *axes, speed = figure.subplots(1, 3)
    for axis, (env, commands) in zip(axes, COMMANDS.items(), strict=True):
        axis.plot(commands, commands, "k:")
        for shift, run in enumerate(results.get(f"obey/{env}", [])):
            means, spreads = ([found[key] for found in run["returns"]] for key in ("mean", "std"))
            places = [command + 3 * (shift - 1) for command in commands]
            axis.errorbar(places, means, spreads, fmt="o", markersize=3, linewidth=1)
        axis.set(title=env, xlabel="commanded return", ylabel="achieved, ± one episode's spread")
    for run in results.get(f"ppo/{LANDER}", []):
        curve = ([point[key] for point in run["curve"]] for key in ("seconds", "score"))
        speed.plot(*curve, color="grey", linewidth=0.8)
    for run in results.get(f"race/{LANDER}", []):
        speed.plot(run["seconds"], run["best"]["mean"], "o", color="C0")
    speed.axhline(TARGETS[LANDER], color="k", linestyle=":")
    speed.set(title="Reins's stored agents (dots), PPO (lines)", xlabel="seconds", ylim=(-300, 320))
    figure.savefig(DOCS / "images" / "udrl-results.png", dpi=80)


def write(by_seed: dict[str, dict[str, Json]]) -> None:
    results = {name: [runs[seed] for seed in sorted(runs)] for name, runs in by_seed.items()}
    names = {env: f"obey/{env}" for env in COMMANDS} | {env: f"score/{env}" for env in SCORED}
    names["LunarLander-v3, `delayed_reward`"] = "delayed"
    names["LunarLander-v3, classic"] = "classic"
    tables = {
        "scores": scores(results, names),
        "race": race(results),
        "safety": safety(results),
    }
    for name, runs in results.items():
        if name.startswith("obey/"):
            tables[name] = obedience(runs)
    if f"obey/{LANDER}" in results:
        tables["horizons"] = horizons(results[f"obey/{LANDER}"])
    if "profile" in results:
        tables["profile"] = costs(results["profile"][0])
    page = DOCS / "udrl-results.md"
    marked = re.compile(r"(<!-- (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda m: m[1] + tables.get(m[2], "") + m[3], page.read_text()))
    draw(results)
