"""What an agent does with each command, measured on fresh episodes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from core.data.evaluation import Episode, column
from core.jobs.statistics import standard_error

RUNGS = 8
MOST_LAPS, HANDFUL = 200, 8
CONFIRMING_EPISODES = (48, 112)
CLEARLY, SURELY = 2.0, 3.0
"""Standard errors. A target is checked many times, so passing it by luck must be rarer."""
MISS_WEIGHT = 0.25
"""Of missing a lower command, beside earning less at the top, which matters more to users."""

Command = list[float]


def tidy(ladder: np.ndarray) -> list[Command]:
    """The same commands, with returns rounded to what a person would type."""
    size = np.abs(ladder[:, 0]).max() or 1
    returns = ladder[:, 0].round(2 - int(np.floor(np.log10(size)))) + 0.0
    distinct = np.append(returns[:-1] < returns[1:], True)
    return np.stack([returns, ladder[:, 1]], 1)[distinct].tolist()


def laps(lap: list[Command], steps: float, fewest: int) -> list[Command]:
    """These commands over and over, for about so many steps."""
    return lap * int(np.clip(steps // sum(horizon for _, horizon in lap), fewest, MOST_LAPS))


def served(episodes: Sequence[Episode], top: Command) -> np.ndarray:
    """How well each met its command: by its return at the top, and otherwise by its miss."""
    desired, returns = column(episodes, "command").reshape(-1, 2)[:, 0], column(episodes, "return")
    return np.where(desired == top[0], returns, -MISS_WEIGHT * abs(returns - desired))


def _by_command(episodes: Sequence[Episode]) -> list[list[Episode]]:
    commands = sorted({tuple(episode["command"]) for episode in episodes})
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


def summarise(
    ladder: Sequence[Episode], scored: Sequence[Episode], failures: bool = False
) -> dict[str, Any]:
    """An agent's facts. The best command's row is from `scored`, which had no say in picking it."""
    best = scored[0]["command"]
    others = [episode for episode in ladder if episode["command"] != best]
    rows = [
        {
            "desired_return": group[0]["command"][0],
            "desired_horizon": int(group[0]["command"][1]),
            "mean_return": float(column(group, "return").mean()),
            "std_return": float(column(group, "return").std()),
            "mean_length": float(column(group, "length").mean()),
            "failure_rate": float((column(group, "failures") > 0).mean()) if failures else None,
            "episodes": len(group),
        }
        for group in _by_command([*others, *scored])
    ]
    reached = [row["mean_return"] for row in rows]
    return {
        "calibration": rows,
        "best_command": {"desired_return": best[0], "desired_horizon": int(best[1])},
        "mean_return": float(column(scored, "return").mean()),
        "calibrated_range": [min(reached), max(reached)],
    }


def reaches(returns: np.ndarray, target: float) -> bool | None:
    """Whether the mean return is clearly at the target, or None if more episodes must tell."""
    if not len(returns) or returns.mean() < target:
        return False
    fewest, most = CONFIRMING_EPISODES
    if len(returns) >= fewest and returns.mean() - SURELY * standard_error(returns) >= target:
        return True
    return None if len(returns) < most else False


def _ignoring(rows: list[dict[str, Any]]) -> list[str]:
    """Unless it comes at least twice as near to its lower commands as doing its best would."""
    *lower, top = rows
    if not lower:
        return [
            "The agent ignores its commands and always does its best, as it never practised lower"
            " ones. To teach them, train on from it with from_agent and the default settings."
        ]
    desired, achieved = column(lower, "desired_return"), column(lower, "mean_return")
    miss = abs(achieved - desired).mean()
    if miss <= abs(top["mean_return"] - desired).mean() / 2:
        return []
    return [
        f"The agent largely ignores its commands: those below its best were missed by {miss:.3g} on"
        " average. See its calibration, and raise total_steps or train on with from_agent."
    ]


def warnings(
    rows: list[dict[str, Any]], best: np.ndarray, random: np.ndarray, missed_target: float | None
) -> list[str]:
    found = []
    # The spread of a handful of episodes would make any lead look like luck.
    error = math.hypot(*(standard_error(x) for x in (best, random) if len(x) >= HANDFUL))
    if len(random) and best.mean() - random.mean() <= CLEARLY * error:
        found.append(
            f"The agent learned nothing that shows: its mean return is {best.mean():.4g}, and"
            f" random actions earned {random.mean():.4g}. Raise total_steps or check the rewards."
        )
    else:
        found += _ignoring(rows)
    if missed_target is not None:
        found.append(
            f"The budget ran out before a mean return of {missed_target:g} was confirmed; the"
            f" agent's is {best.mean():.4g}. Raise total_steps, or train on with from_agent."
        )
    return found
