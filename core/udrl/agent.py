"""The behaviour function: from an observation and a command to an action."""

from dataclasses import replace
from functools import cached_property
from types import ModuleType
from typing import Any, Self

import numpy as np

from core.agents.agent import Array, CommandedAgent
from core.learning.network import Weights, mlp

INPUT_BOUND = 10.0
NEAR_ZERO = 0.05
DECISIVENESS = 3.0
HORIZON_LEEWAY = 1.5
RETURN_LEEWAY = 0.2


def sigmoid(xp: ModuleType, x: Array) -> Array:
    return 0.5 + 0.5 * xp.tanh(0.5 * x)


def gate(xp: ModuleType, weights: Weights, features: Array, commands: Array) -> tuple[Array, Array]:
    """The classic preset's state layer (tanh) and command layer (sigmoid)."""
    state = xp.tanh(mlp(xp, weights, "state", features))
    return state, sigmoid(xp, mlp(xp, weights, "command", commands))


class UdrlAgent(CommandedAgent):
    """Its `facts` come from `UdrlParams.facts`, and once it is stored from its calibration too."""

    algorithm = "udrl"

    @property
    def input_width(self) -> int:
        return self.observations.width + 4

    @property
    def specialised(self) -> bool:
        return "specialist.0.bias" in self.weights

    def specialist(self) -> Self:
        """An agent that does its best whatever it is asked."""
        kept = {k: w for k, w in self.weights.items() if not k.startswith(("policy", "chooser"))}
        return replace(self, weights={k.replace("specialist", "policy"): kept[k] for k in kept})

    def inputs(self, xp: ModuleType, weights: Weights, numbers: Array, commands: Array) -> Array:
        """What the fast preset's networks see."""
        features = (self.observations.features(xp, numbers) - weights["centre"]) * weights["gain"]
        scaled = commands * weights["command_gain"]
        # The last few points and steps of a command decide when to stop, so they are magnified.
        magnified = scaled / (abs(scaled) + NEAR_ZERO)
        return xp.concat([features, scaled, magnified], -1).clip(-INPUT_BOUND, INPUT_BOUND)

    def forward(self, xp: ModuleType, weights: Weights, numbers: Array, commands: Array) -> Array:
        if bias := self.facts.get("bias"):
            commands = commands - xp.asarray(np.array([bias, 0], np.float32))
        if self.facts["preset"] == "classic":
            features = self.observations.features(xp, numbers)
            state, command = gate(xp, weights, features, commands * weights["command_gain"])
            return mlp(xp, weights, "policy", state * command)
        inputs = self.inputs(xp, weights, numbers, commands)
        outputs = mlp(xp, weights, "policy", inputs)
        sharpness = self.facts.get("sharpness", 1)
        if self.specialised:
            best = sharpness * mlp(xp, weights, "specialist", inputs)
            turn = sigmoid(xp, DECISIVENESS * mlp(xp, weights, "chooser", inputs))
            outputs = outputs + turn * (best - outputs)
        elif sharpness != 1:
            outputs = sharpness * outputs
        width = self.actions.width
        return outputs[:, :width] + self.facts["ambition"] * outputs[:, width:]

    def advance(self, commands: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        remaining = np.empty_like(commands)
        # An agent that was paid only at the end of its episodes has never seen its return run down.
        remaining[:, 0] = commands[:, 0] - (0 if self.facts["delayed_reward"] else rewards)
        remaining[:, 1] = np.maximum(commands[:, 1] - 1, 1)
        if (cap := self.facts["return_cap"]) is not None:
            remaining[:, 0] = np.minimum(remaining[:, 0], cap)
        return remaining

    @cached_property
    def _calibration(self) -> dict[str, np.ndarray]:
        rows = self.facts["calibration"]
        return {name: np.array([row[name] for row in rows], float) for name in rows[0]}

    def _suited_horizon(self, returns: np.ndarray) -> np.ndarray:
        table = self._calibration
        return np.interp(returns, table["desired_return"], table["desired_horizon"]).round()

    def complete(self, commands: np.ndarray) -> np.ndarray:
        returns, horizons = commands.T
        returns = np.where(np.isnan(returns), self.facts["best_command"]["desired_return"], returns)
        horizons = np.where(np.isnan(horizons), self._suited_horizon(returns), horizons)
        return np.stack([returns, horizons], 1)

    @cached_property
    def _trained_range(self) -> tuple[np.ndarray, ...]:
        return tuple(np.array([end], float) for end in self.facts["trained_range"])

    def trained_on(self, commands: np.ndarray) -> np.ndarray:
        lowest, highest = self._trained_range
        return np.asarray(((commands >= lowest) & (commands <= highest)).all(1))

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
