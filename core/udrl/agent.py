"""A behaviour function with what it was measured to do."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from core.agents.agent import CommandedAgent
from core.envs.actions import Actions
from core.envs.observations import Observations
from core.nn.policy import Policy
from core.udrl.networks import FastPolicy, GatedPolicy

HORIZON_LEEWAY = 1.5
RETURN_LEEWAY = 0.2


class UdrlAgent(CommandedAgent):
    """Its `facts` come from `UdrlParams.facts`, and once it is stored from its calibration too."""

    algorithm = "udrl"

    @classmethod
    def new_policy(
        cls, observations: Observations, actions: Actions, facts: dict[str, Any], seed: int = 0
    ) -> Policy:
        rng, hidden = np.random.default_rng(seed), facts["hidden_sizes"]
        if facts["preset"] == "fast":
            return FastPolicy(observations, actions, hidden, rng)
        scales = facts["return_scale"], facts["horizon_scale"]
        return GatedPolicy(observations, actions, facts["gate_size"], hidden, scales, rng)

    def advance(self, command: Sequence[float], reward: float) -> tuple[float, float]:
        (owed, horizon), cap = command, self.facts["return_cap"]
        # An agent that was paid only at the end of its episodes has never seen its return run down.
        owed -= 0 if self.facts["delayed_reward"] else reward
        return owed if cap is None else min(owed, cap), max(horizon - 1, 1.0)

    @property
    def best_command(self) -> list[float]:
        return [self.facts["best_command"][name] for name in ("desired_return", "desired_horizon")]

    @cached_property
    def _calibration(self) -> dict[str, np.ndarray]:
        rows = self.facts["calibration"]
        return {name: np.array([row[name] for row in rows], float) for name in rows[0]}

    def _suited_horizon(self, returns: np.ndarray) -> np.ndarray:
        table = self._calibration
        return np.interp(returns, table["desired_return"], table["desired_horizon"]).round()

    def complete(self, commands: np.ndarray) -> np.ndarray:
        returns, horizons = commands.T
        returns = np.where(np.isnan(returns), self.best_command[0], returns)
        horizons = np.where(np.isnan(horizons), self._suited_horizon(returns), horizons)
        return np.stack([returns, horizons], 1)

    def trained_on(self, desired_return: float, desired_horizon: float) -> bool:
        (least, shortest), (most, longest) = self.facts["trained_range"]
        return least <= desired_return <= most and shortest <= desired_horizon <= longest

    def seen_to_do(self, commands: np.ndarray) -> np.ndarray:
        returns, horizons = commands.T
        lowest, highest = self.facts["calibrated_range"]
        stretch = horizons / self._suited_horizon(returns)
        suited = (stretch <= HORIZON_LEEWAY) & (stretch >= 1 / HORIZON_LEEWAY)
        desired, achieved = self._calibration["desired_return"], self._calibration["mean_return"]
        miss = abs(np.interp(returns, desired, achieved) - returns)
        # From the best mean return up to the best command, the agent is only asked to do its best.
        met = (miss <= RETURN_LEEWAY * abs(desired).max()) | (returns >= self.facts["mean_return"])
        return suited & met & (returns >= lowest) & (returns <= highest)

    def details(self) -> dict[str, Any]:
        return {name: self.facts[name] for name in ("best_command", "calibration")}
