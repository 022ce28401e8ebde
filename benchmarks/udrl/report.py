"""Rewrites the tables between the markers of docs/udrl-results.md."""

import re
from collections.abc import Iterable
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.udrl.runs import LANDER, SCORED, TARGETS, Json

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
        names = (f"{who}/{env}" for who in ("race", "ppo", "sbx"))
        ours, *peers = sides = [[run["seconds"] for run in results.get(n, ())] for n in names]
        cells = [
            f"**{median(side):.1f}** ({listed(side, '.1f')})" if side else "" for side in sides
        ]
        ratio = median(ours) / min(median(side) for side in peers if side)
        scored = listed((run["best"]["mean"] for run in results[f"race/{env}"]), ".0f")
        return [env, TARGETS[env], *cells, f"{ratio:.2f}", scored]

    header = ["Environment", "Target", "Reins, s", "SB3, s", "SBX, s", "Ratio"]
    rows = (row(env) for env in TARGETS if f"race/{env}" in results)
    return table([*header, "Reins's agents score"], rows)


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


def rewrite(tables: dict[str, str]) -> None:
    page = DOCS / "udrl-results.md"
    marked = re.compile(r"(<!-- (\S+) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda m: m[1] + tables.get(m[2], m[3]) + m[4], page.read_text()))


def write(by_seed: dict[str, dict[str, Json]]) -> None:
    results = {name: [runs[seed] for seed in sorted(runs)] for name, runs in by_seed.items()}
    names = {env: f"score/{env}" for env in SCORED}
    names["LunarLander-v3, `delayed_reward`"] = "delayed"
    names["LunarLander-v3, classic"] = "classic"
    tables = {"scores": scores(results, names), "race": race(results), "safety": safety(results)}
    if "profile" in results:
        tables["profile"] = costs(results["profile"][0])
    rewrite(tables)
