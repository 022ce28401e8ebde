"""Each learner's settings, with their defaults. `params.py` says what they mean."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import numpy as np

from core.envs.catalogue import Shape
from core.udrl.params import UdrlParams

SHORT_JOBS_ROUNDS = [4_096, 16_384], [256, 1_024]
"""`steps_per_round` by `total_steps`. A small budget needs more rounds than long ones leave it."""
WINDOW_ROUNDS, WINDOW_BYTES = 4, 2**26
"""The fast preset learns from so many of the latest rounds, as far as they fit."""


@dataclass(frozen=True)
class Settings:
    total_steps: int = 500_000
    evaluation_episodes: int = 16
    calibration_share: float = 0.05
    delayed_reward: bool = False
    episodes_per_round: int = 16
    evaluate_every: int = 0

    @classmethod
    def names(cls) -> set[str]:
        return {each.name for each in fields(cls)}

    @classmethod
    def of(cls, params: UdrlParams) -> Self:
        return cls(**params.model_dump(include=cls.names(), exclude_none=True))


@dataclass(frozen=True)
class FastSettings(Settings):
    hidden_sizes: list[int] = field(default_factory=lambda: [64, 64])
    learning_rate: float = 2e-3
    batch_size: int = 256
    steps_per_round: int = 1_024
    discount: float = 0.993
    trace_decay: float = 0.93
    ambition: float = 1.1
    label_smoothing: float = 0.008
    replay_ratio: float = 6.0
    curiosity: float = 1.0
    obedience_start: float = 0.5
    obedience_share: float = 0.5
    horizon_weight: float = 1.0
    rescue_penalty: float = 0.6


@dataclass(frozen=True)
class ClassicSettings(Settings):
    hidden_sizes: list[int] = field(default_factory=lambda: [128, 128, 128])
    learning_rate: float = 3e-4
    batch_size: int = 768
    episodes_per_round: int = 20
    evaluate_every: int = 10
    rounds: int = 700
    updates_per_round: int = 100
    warm_up_episodes: int = 10
    buffer_size: int = 500
    last_few: int = 75
    segments: str = "to_end"
    return_scale: float = 0.02
    horizon_scale: float = 0.01
    return_cap: float | None = None
    gate_size: int = 64


@dataclass(frozen=True)
class LogSettings(Settings):
    total_steps: int = 100_000
    """In the simulator, for calibration."""
    hidden_sizes: list[int] = field(default_factory=lambda: [96])
    gate_size: int = 96
    learning_rate: float = 4e-3
    batch_size: int = 384
    rounds: int = 400


BUDGETS: dict[str, dict[str, int]] = {
    "Acrobot-v1": {"total_steps": 300_000},
    "Blackjack-v1": {"total_steps": 100_000},
    "CartPole-v1": {"total_steps": 400_000},
    "CliffWalking-v1": {"total_steps": 100_000, "episode_limit": 200},
    "FrozenLake-v1": {"total_steps": 300_000},
    "LunarLander-v3": {"total_steps": 1_000_000},
    "LunarLanderContinuous-v3": {"total_steps": 1_000_000},
    "Pendulum-v1": {"total_steps": 300_000},
    "Taxi-v4": {"total_steps": 700_000},
    "reins/FrozenLake-v0": {"total_steps": 300_000},
}
WITH_COST = {"obedience_share": 0.25, "calibration_share": 0.1}
"""Budgets are what such a job is for, and each one needs episodes of its own to be measured."""
ARTICLE_LANDER = {
    "total_steps": 5_000_000,
    "episode_limit": 300,
    "timeout_reward": -50.0,
    "return_cap": 250.0,
}


FOR_A_LOG = ("hidden_sizes", "gate_size", "learning_rate", "batch_size", "rounds")
FOR_ITS_SIMULATOR = ("total_steps", "failure", "cost")


def only_in_other(preset: str) -> set[str]:
    fast, classic = FastSettings.names(), ClassicSettings.names()
    return classic - fast if preset == "fast" else fast - classic


def filled(given: dict[str, Any], env: str, shape: Shape) -> dict[str, Any]:
    """The settings that were given, with a default for each of the others."""
    classic = given["preset"] == "classic"
    found = asdict(ClassicSettings() if classic else FastSettings())
    found |= {"episode_limit": shape.step_limit} | BUDGETS.get(env, {})
    if classic:
        return found | (ARTICLE_LANDER if env.startswith("LunarLander") else {}) | given
    found["total_steps"] *= 2 if given["delayed_reward"] or "cost" in given else 1
    found |= WITH_COST if "cost" in given else {}
    steps = given.get("total_steps", found["total_steps"])
    return found | {"steps_per_round": int(np.interp(steps, *SHORT_JOBS_ROUNDS))} | given
