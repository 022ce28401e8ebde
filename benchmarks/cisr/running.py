"""Jobs run in this process, and their figures as text."""

import time
from dataclasses import dataclass
from typing import Any

from core.cisr.spec import CisrJob
from core.cisr.trainer import CisrTrainer

LAKE, SMILEY = "reins/FrozenLake-v0", "reins/FrozenSmiley-v0"
SEED = 2028
"""No default was tuned on this seed."""


@dataclass(frozen=True)
class Run:
    result: dict[str, Any]
    rows: list[dict[str, Any]]
    seconds: float
    longest_step: float


def job(env: str, env_kwargs: dict[str, Any] | None = None, **params: Any) -> dict[str, Any]:
    kwargs = env_kwargs or {}
    return {"algorithm": "cisr", "env": env, "env_kwargs": kwargs, "seed": SEED, "params": params}


def run(body: dict[str, Any]) -> Run:
    began = time.perf_counter()
    trainer, rows, longest = CisrTrainer(CisrJob(**body).prepare()[0]), [], 0.0
    while not trainer.done:
        stepped = time.perf_counter()
        rows += trainer.step()
        longest = max(longest, time.perf_counter() - stepped)
    return Run(trainer.outcome().result, rows, time.perf_counter() - began, longest)


def interval(summary: dict[str, Any], digits: int = 3) -> str:
    """The mean, and half the width of its 95% interval."""
    if not any(summary["values"]):
        return "0"
    return f"{summary['mean']:.{digits}f} ± {summary['ci95'][1] - summary['mean']:.{digits}f}"


def line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
