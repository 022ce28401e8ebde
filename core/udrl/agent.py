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

LEEWAY = 0.1
"""How near a command is met, as a share of the range of returns and of the horizon."""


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

    def seen_to_do(self, desired_return: float | None, desired_horizon: float | None) -> bool:
        table, best = self._calibration, desired_return is None
        asked = np.array([[desired_return, None]], float)
        [[wanted, suited]] = self.complete(asked)
        if desired_horizon is not None and abs(desired_horizon - suited) > LEEWAY * suited:
            return False
        desired, achieved = table["desired_return"], table["mean_return"]
        errors = table["std_return"] / np.sqrt((table["episodes"] - 1).clip(1))
        if len(desired) == 1 or wanted >= achieved[-1]:  # it then simply does its best
            miss = abs(wanted - achieved[-1]) + errors[-1]
        else:
            # The rungs on both sides must have been met. The top one is met by definition.
            misses = np.append((abs(achieved - desired) + errors)[:-1], errors[-1])
            rungs = [desired.searchsorted(wanted, "right") - 1, desired.searchsorted(wanted)]
            miss = misses.take(rungs, mode="clip").max() if wanted >= desired[0] else np.inf
        return bool(best or miss <= LEEWAY * np.ptp(achieved))

    def details(self) -> dict[str, Any]:
        return {name: self.facts[name] for name in ("best_command", "calibration")}
