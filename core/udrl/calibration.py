"""What an agent does with each command, measured on fresh episodes."""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from core.data.evaluation import Episode, column
from core.data.simulators import Setup
from core.jobs.statistics import standard_error
from core.udrl.agent import has_budget

RUNGS = 8
MOST_LAPS, HANDFUL = 200, 8
CONFIRMING_EPISODES = (48, 112)
CLEARLY, SURELY = 2.0, 3.0
"""Standard errors. A target is checked many times, so passing it by luck must be rarer."""
MISS_WEIGHT = 0.25
"""Of missing a lower command, beside earning less at the top, which matters more to users."""
KEPT_ENOUGH = 0.8
"""The share of its episodes that must have kept to a budget for it to be in range."""

Command = list[float]


def _rounded(returns: np.ndarray) -> np.ndarray:
    return returns.round(2 - int(np.floor(np.log10(np.abs(returns).max() or 1)))) + 0.0


def tidy(ladder: np.ndarray, budgeted: bool) -> list[Command]:
    """The same commands with no budget, and with returns rounded to what a person would type."""
    returns = _rounded(ladder[:, 0])
    distinct = np.append(returns[:-1] < returns[1:], True)
    commands = np.stack([returns, ladder[:, 1]], 1)[distinct].tolist()
    return [[*command, *[math.inf] * budgeted] for command in commands]


def tidy_frontier(frontier: np.ndarray) -> list[Command]:
    budgets = [float(f"{budget:.2g}") for budget in frontier[:, 2]]
    commands = np.column_stack([_rounded(frontier[:, 0]), frontier[:, 1], budgets]).tolist()
    return list({command[2]: command for command in commands}.values())


def laps(lap: list[Command], steps: float, fewest: int) -> list[Command]:
    """These commands over and over, for about so many steps."""
    return lap * int(np.clip(steps // sum(command[1] for command in lap), fewest, MOST_LAPS))


def served(episodes: Sequence[Episode], top: Command) -> np.ndarray:
    """How well each met its command: by its return at the top, and otherwise by its miss."""
    desired, returns = np.array([e["command"][0] for e in episodes]), column(episodes, "return")
    budgeted = np.array([has_budget(episode["command"]) for episode in episodes], bool)
    return np.where(budgeted | (desired == top[0]), returns, -MISS_WEIGHT * abs(returns - desired))


def _by_command(episodes: Sequence[Episode]) -> list[list[Episode]]:
    """By rising return, and then those with a budget by that."""
    commands = sorted({tuple(episode["command"]) for episode in episodes})
    commands.sort(key=lambda command: command[2] if has_budget(command) else -1)
    return [[e for e in episodes if tuple(e["command"]) == command] for command in commands]


def best_command(episodes: Sequence[Episode], top: Command) -> Command:
    """The best of several noisy means is mostly luck, so a lower command has to win clearly."""
    tops = column([episode for episode in episodes if episode["command"] == top], "return")
    best, lead = top, 0.0
    for group in _by_command(episodes) if len(tops) else ():
        returns = column(group, "return")
        error = np.hypot(standard_error(returns), standard_error(tops))
        if len(group) > 2 and (own := returns.mean() - tops.mean() - CLEARLY * error) > lead:
            best, lead = group[0]["command"], own
    return best


def _row(group: Sequence[Episode], setup: Setup) -> dict[str, Any]:
    command, costs = group[0]["command"], column(group, "cost")
    return {
        "desired_return": command[0],
        "desired_horizon": int(command[1]),
        "max_cost": command[2] if has_budget(command) else None,
        "mean_return": float(column(group, "return").mean()),
        "std_return": float(column(group, "return").std()),
        "mean_length": float(column(group, "length").mean()),
        "failure_rate": float((column(group, "failures") > 0).mean()) if setup.failure else None,
        "mean_cost": float(costs.mean()) if setup.cost else None,
        "within_budget": float((costs <= command[2]).mean()) if has_budget(command) else None,
        "episodes": len(group),
    }


def summarise(ladder: Sequence[Episode], scored: Sequence[Episode], setup: Setup) -> dict[str, Any]:
    """An agent's facts. The best command's row is from `scored`, which had no say in picking it."""
    best = scored[0]["command"]
    others = [episode for episode in ladder if episode["command"] != best]
    rows = [_row(group, setup) for group in _by_command([*others, *scored])]
    reached = [row["mean_return"] for row in rows if row["max_cost"] is None]
    frontier = [row for row in rows if row["max_cost"] is not None]
    kept = list(takewhile(lambda row: row["within_budget"] >= KEPT_ENOUGH, frontier[::-1]))
    return {
        "calibration": rows,
        "best_command": {"desired_return": best[0], "desired_horizon": int(best[1])},
        "mean_return": float(column(scored, "return").mean()),
        "calibrated_range": [min(reached), max(reached)],
    } | (budget_facts(kept[-1] if kept else None) if setup.cost else {})


def budget_facts(least: dict[str, Any] | None) -> dict[str, float | None]:
    """From the row of the least budget that is in range."""
    return {
        "least_budget": least["max_cost"] if least else None,
        "least_cost_a_step": least["max_cost"] / least["desired_horizon"] if least else None,
    }


def reaches(returns: np.ndarray, target: float) -> bool | None:
    """Whether the mean return is clearly at the target, or None if more episodes must tell."""
    if not len(returns) or returns.mean() < target:
        return False
    fewest, most = CONFIRMING_EPISODES
    if len(returns) >= fewest and returns.mean() - SURELY * standard_error(returns) >= target:
        return True
    return None if len(returns) < most else False


def _ignoring(facts: dict[str, Any]) -> list[str]:
    """Unless it comes at least twice as near to its lower commands as doing its best would."""
    rows = [row for row in facts["calibration"] if row["max_cost"] is None]
    best = facts["best_command"]["desired_return"]
    lower = [row for row in rows if row["desired_return"] < best]
    if len(rows) == 1:
        return [
            "The agent ignores its commands and always does its best, as it never practised lower"
            " ones. To teach them, train on from it with from_agent and the default settings."
        ]
    desired, achieved = column(lower, "desired_return"), column(lower, "mean_return")
    if not lower:
        return ["The agent earns most at its lowest command, so its commands cannot be trusted."]
    miss = abs(achieved - desired).mean()
    if miss <= abs(facts["mean_return"] - desired).mean() / 2:
        return []
    return [
        f"The agent largely ignores its commands: those below its best were missed by {miss:.3g} on"
        " average. See its calibration, and raise total_steps or train on with from_agent."
    ]


def warnings(facts: dict[str, Any], best: np.ndarray, random: np.ndarray) -> list[str]:
    found = []
    # The spread of a handful of episodes would make any lead look like luck.
    error = math.hypot(*(standard_error(x) for x in (best, random) if len(x) >= HANDFUL))
    if len(random) and best.mean() - random.mean() <= CLEARLY * error:
        found.append(
            f"The agent learned nothing that shows: its mean return is {best.mean():.4g}, and"
            f" random actions earned {random.mean():.4g}. Raise total_steps or check the rewards."
        )
    else:
        found += _ignoring(facts)
    if facts["budgeted"] and facts["least_budget"] is None:
        found.append("The agent was not seen to keep to any budget. Raise total_steps.")
    return found
