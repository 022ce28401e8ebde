"""What an agent does with each command, measured on fresh episodes."""

from typing import Any

import numpy as np

RUNGS = 8
LAPS = (2, 200)
CONFIRMING_EPISODES = (48, 112)
CLEARLY, SURELY = 2.0, 3.0
"""Standard errors. A target is checked many times, so passing it by luck must be rarer."""

Trials = list[list[float]]
"""One entry an episode: desired return, desired horizon, return, length."""


def standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else np.inf


def tidy(ladder: np.ndarray) -> np.ndarray:
    """The same commands, with returns rounded to what a person would type."""
    size = np.abs(ladder[:, 0]).max() or 1
    returns = ladder[:, 0].round(2 - int(np.floor(np.log10(size)))) + 0.0
    distinct = np.append(returns[:-1] < returns[1:], True)
    return np.stack([returns, ladder[:, 1]], 1)[distinct]


def summarise(trials: Trials) -> dict[str, Any]:
    """An agent's `calibration`, `best_command`, `mean_return` and `calibrated_range`."""
    table = np.array(trials)
    groups = [table[table[:, 0] == desired] for desired in np.unique(table[:, 0])]
    rows = [
        {
            "desired_return": float(group[0, 0]),
            "desired_horizon": int(group[0, 1]),
            "mean_return": float(group[:, 2].mean()),
            "std_return": float(group[:, 2].std()),
            "mean_length": float(group[:, 3].mean()),
            "episodes": len(group),
        }
        for group in groups
    ]
    means = np.array([row["mean_return"] for row in rows])
    # The best of several noisy means is mostly luck, so a lower command has to win clearly.
    errors = np.array([max(standard_error(g[:, 2]), np.inf if len(g) < 5 else 0) for g in groups])
    leads = means - means[-1] - CLEARLY * np.hypot(errors, errors[-1])
    best = rows[int(leads.argmax()) if leads.max() > 0 else -1]
    reached = [*means.tolist(), best["desired_return"]]
    return {
        "calibration": rows,
        "best_command": {name: best[name] for name in ("desired_return", "desired_horizon")},
        "mean_return": best["mean_return"],
        "calibrated_range": [min(reached), max(reached)],
    }


def schedule(ladder: np.ndarray, steps: float) -> list[list[float]]:
    """Commands for about `steps` steps. The best comes first, and more often: it is the score."""
    lap = np.vstack([ladder[-1], ladder[-1], ladder[::-1]])
    return lap.tolist() * int(np.clip(steps // lap[:, 1].sum(), *LAPS))


def probes(ladder: np.ndarray, steps: float) -> list[list[float]]:
    """Lower commands from which to learn the agent's bias, if a third of `steps` is enough."""
    lower = ladder[:-1]
    if not len(lower) or steps / 3 < LAPS[0] * lower[:, 1].sum():
        return []
    # Short episodes cost less, and the same miss matters more to them, so they get more turns.
    turns = (steps / 3 / len(lower) // lower[:, 1]).clip(1, LAPS[1]).astype(int)
    return lower.repeat(turns, 0).tolist()


def steady_bias(trials: Trials) -> float:
    """By how much the agent overshoots, if that is small and steady enough to correct."""
    desired, _, returns, _ = np.array(trials).T
    excess, slight = returns - desired, 0.1 * np.abs(desired).max()
    low, high = np.quantile(excess, [0.25, 0.75])
    excess = excess.clip(-slight, slight)
    steady = max(-low, high) < slight and abs(excess.mean()) > CLEARLY * standard_error(excess)
    return float(excess.mean()) if steady else 0.0


def reaches(trials: Trials, target: float) -> bool | None:
    """Whether the mean return is clearly at the target, or None if more episodes must tell."""
    returns = np.array(trials)[:, 2]
    if returns.mean() < target:
        return False
    fewest, most = CONFIRMING_EPISODES
    if len(returns) >= fewest and returns.mean() - SURELY * standard_error(returns) >= target:
        return True
    return None if len(returns) < most else False


def warnings(trials: Trials, baseline: list[float], missed_target: float | None) -> list[str]:
    table, random = np.array(trials), np.array(baseline)
    best = table[table[:, 0] == summarise(trials)["best_command"]["desired_return"], 2]
    found = []
    error = np.hypot(standard_error(best), standard_error(random))
    if best.mean() - random.mean() <= CLEARLY * error:
        found.append(
            f"The agent learned nothing that shows: its mean return is {best.mean():.4g}, and"
            f" random actions earned {random.mean():.4g}. Raise total_steps or check the rewards."
        )
    if missed_target is not None:
        found.append(
            f"The budget ran out before a mean return of {missed_target:g} was confirmed; the"
            f" agent's is {best.mean():.4g}. Raise total_steps, or train on with from_agent."
        )
    return found
