"""The suite's tables."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.suite.ablations import ABLATIONS
from benchmarks.suite.ours import PROMISES
from benchmarks.suite.tasks import TASKS, TUNED, UNSEEN, Json
from benchmarks.udrl.report import listed, rewrite, table

RESULTS = Path(__file__).with_name("results.jsonl")
Results = dict[tuple[str, str], list[Json]]
NEVER = float("inf")


def stored() -> Results:
    results: Results = defaultdict(list)
    for run in sorted(map(json.loads, RESULTS.read_text().splitlines()), key=lambda r: r["seed"]):
        results[run["learner"], run["task"]].append(run)
    return results


def score(runs: list[Json]) -> float:
    return mean(run["score"] for run in runs)


def each_seed(runs: list[Json]) -> str:
    form = ".0f" if abs(score(runs)) >= 1000 else ".4g"
    return f"**{score(runs):{form}}** ({listed((run['score'] for run in runs), form)})"


def seconds_to(target: float, run: Json) -> float:
    return next((seconds for _, seconds, score in run["curve"] if score >= target), NEVER)


def beside_peers(results: Results, tasks: Json) -> str:
    rows, shares = [], []
    for name, task in tasks.items():
        ours, random, *peers = (results[who, name] for who in ("reins", "random", "sb3", "sbx"))
        if not (ours and random and any(peers)):
            rows.append([name, f"{task.steps:,}", each_seed(ours) if ours else "", *[""] * 6])
            continue
        target = max(map(score, filter(None, peers)))
        shares.append((score(ours) - score(random)) / (target - score(random)))
        # Runs from another machine are stored with their scores alone.
        timed = [[run for run in runs if "curve" in run] for runs in (ours, *peers)]
        own = median(seconds_to(target, run) for run in timed[0])
        theirs = [
            median(min(seconds_to(target, run), run["seconds"]) for run in runs)
            for runs in timed[1:]
            if runs
        ]
        wholes = (f"{median(r['seconds'] for r in runs):.0f}" if runs else "–" for runs in timed)
        rows.append(
            [
                *(name, f"{task.steps:,}"),
                *(each_seed(runs) if runs else "" for runs in (ours, *peers)),
                f"{shares[-1]:.2f}",
                *(
                    "never" if own == NEVER else f"{own:.1f}",
                    f"{min(theirs):.1f}" if theirs else "–",
                ),
                ", ".join(wholes),
            ]
        )
    rows.append(["**Mean**", *[""] * 4, f"**{mean(shares):.2f}**" if shares else "", "", "", ""])
    header = ["Task", "Steps", "Reins", "SB3", "SBX", "Share"]
    return table([*header, "Reins, s", "PPO, s", "Whole runs, s"], rows)


def promises(results: Results) -> Iterator[list[Any]]:
    for name in TASKS:
        runs = [run for run in results["reins", name] if "promises" in run]
        misses = [abs(p["mean"] - p["return"]) / r["range"] for r in runs for p in r["promises"]]
        if runs:
            made = f"{len(misses)} of {PROMISES * len(runs)}"
            kept, worst = sum(miss <= 0.1 for miss in misses), max(misses, default=None)
            warned = sum(run["warnings"] > 0 for run in runs)
            yield [name, made, kept, "" if worst is None else f"{worst:.2f}", warned]


def lander(runs: list[Json]) -> Iterator[list[Any]]:
    for index, (desired, horizon) in enumerate(TUNED["LunarLander"].commands * bool(runs)):
        found = [run["commands"][index] for run in runs]
        yield [
            f"{desired} in {horizon} steps" if horizon else desired,
            listed((each["mean"] for each in found), ".0f"),
            f"{mean(abs(each['mean'] - desired) for each in found):.0f}",
            *(f"{mean(each[key] for each in found):.0f}" for key in ("miss", "length")),
            f"{mean(each['failed'] for each in found):.0%}",
        ]


def ablations(results: Results) -> Iterator[list[Any]]:
    for mechanism, ablation in ABLATIONS.items():
        for name in ablation.tasks:
            sides = results["ablation", name], results[f"ablation/{mechanism}", name]
            if all(sides):
                yield [mechanism, name, *map(each_seed, sides)]


def write() -> None:
    results = stored()
    misses = ["Miss of the mean", "Miss of one episode", "Median length", "Crashes"]
    rewrite(
        {
            "unseen": beside_peers(results, UNSEEN),
            "tuned": beside_peers(results, TUNED),
            "promises": table(
                ["Task", "In range", "Met", "Worst miss", "Agents that warn"], promises(results)
            ),
            "lander": table(
                ["Command", "Mean return, each seed", *misses],
                lander(results["reins", "LunarLander"]),
            ),
            "ablations": table(["Mechanism", "Task", "With", "Without"], ablations(results)),
        }
    )
