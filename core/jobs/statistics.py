"""Means with their spread, as results report them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

NEVER_NEGATIVE = ("_rate", "_cost", "failures", "triggers", "steps", "rounds", "episodes")
"""The endings of the names of shares, costs and counts."""


def summarise(values: Iterable[float | None], name: str = "") -> dict[str, Any]:
    """`mean`, sample `std`, Student's 95% interval `ci95` and the `values` themselves.

    An unknown value (None or NaN) is listed as None and left out of the rest. Fewer than two
    known values have no spread, so `std` and both ends of `ci95` are then None.
    The interval keeps to what the figure of this `name` can be.
    """
    from scipy.special import stdtrit  # slow to import

    listed = [None if x is None or not np.isfinite(x) else float(x) for x in values]
    known = np.array([x for x in listed if x is not None])
    mean = float(known.mean()) if len(known) else None
    if mean is None or len(known) < 2:
        return {"mean": mean, "std": None, "ci95": [None, None], "values": listed}
    std = float(known.std(ddof=1))
    margin = float(stdtrit(len(known) - 1, 0.975) * std / np.sqrt(len(known)))
    low = 0.0 if name.endswith(NEVER_NEGATIVE) else -np.inf
    interval = [
        max(mean - margin, low),
        min(mean + margin, 1.0 if name.endswith("_rate") else np.inf),
    ]
    return {"mean": mean, "std": std, "ci95": interval, "values": listed}


def standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / len(values) ** 0.5) if len(values) > 1 else np.inf


def is_better(scores: np.ndarray, others: np.ndarray, confidence: float = 0.9) -> bool:
    """Whether `scores` lead, with this confidence. The two are paired, as far as both go."""
    from scipy.special import stdtrit

    leads = scores[: len(others)] - others[: len(scores)]
    needed = stdtrit(len(leads) - 1, confidence)
    return len(leads) > 1 and leads.mean() > needed * standard_error(leads)
