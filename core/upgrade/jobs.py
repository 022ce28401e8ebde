"""Jobs that 0.1.0 accepted and had not finished."""

from typing import Any

RESTARTED = (
    "Reins was upgraded while this job ran, so it trained again from its start. Its metric rows up"
    " to seq {seq} are from before the upgrade, and its result counts only what came after."
)

FAST_DEFAULTS = {
    "episodes_per_round": 12,
    "learning_rate": 1e-3,
    "discount": 0.995,
    "trace_decay": 0.93,
    "ambition": 1.5,
    "label_smoothing": 0.008,
    "replay_ratio": 8.0,
    "obedience_start": 0.27,
    "obedience_share": 0.67,
    "horizon_weight": 0.5,
}
"""They were tuned for another learner. Left out, each takes today's default."""
REMOVED = ("sharpness", "replay_rounds")


def spec(old: dict[str, Any]) -> dict[str, Any]:
    params = {name: value for name, value in old["params"].items() if name not in REMOVED}
    if params.get("preset") == "fast":
        params |= {name: None for name, value in FAST_DEFAULTS.items() if params[name] == value}
    return old | {"params": params}
