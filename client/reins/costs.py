"""What a step cost, in the caller's own environment."""

from collections.abc import Callable
from typing import Any

from reins.errors import Error

Step = tuple[Any, Any, bool, bool, dict[str, Any]]
"""What Gymnasium's `step` gives."""
Cost = str | Callable[[Step], float] | None
"""A key of `info`, or a function of the step. By default, the `cost` of the agent's job."""


def meter(given: Cost, rule: dict[str, Any] | None, needed: bool) -> Callable[[Step], Any]:
    """Its readings are None where costs cannot be told."""
    if callable(given):
        return lambda step: float(given(step))
    if given:
        return lambda step: float(step[4][given])
    if rule and "regions" not in rule:
        return lambda step: _by_rule(rule, step)
    if needed:
        mend = "pass `cost`: a key of `info`, or a function of what `step` gives"
        raise Error("invalid_request", f"max_cost: a step's cost cannot be told here; {mend}")
    return lambda step: None


def _by_rule(rule: dict[str, Any], step: Step) -> float:
    _, reward, terminated, truncated, info = step
    value, inf = info.get(rule.get("info", "")), float("inf")
    flags = {"terminated": terminated, "truncated": truncated and not terminated}
    if not rule.get("reward_above", -inf) < reward < rule.get("reward_below", inf) or any(
        rule.get(name, flag) != flag for name, flag in flags.items()
    ):
        return 0.0
    if "above" in rule or "below" in rule:
        return float(value is not None and rule.get("above", -inf) < value < rule.get("below", inf))
    return float(value or 0) if "info" in rule else 1.0
