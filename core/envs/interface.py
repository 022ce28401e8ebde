"""Users' environments, held to Gymnasium's interface."""

import inspect
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import OrderEnforcing, TimeLimit

from core.common.errors import EnvError

OLD_GYM = (
    "the environment has the old Gym interface. Make it `reset(self, *, seed=None, options=None)`,"
    " which calls `super().reset(seed=seed)` and returns (observation, info); and have `step`"
    " return (observation, reward, terminated, truncated, info)"
)


class Interface(gym.Wrapper):
    """Names the usual departures. Safety-Gymnasium's sixth value becomes `info["cost"]`."""

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        try:
            outcome = self.env.reset(seed=seed, options=options)
        except TypeError as error:
            try:
                inspect.signature(self.unwrapped.reset).bind(seed=seed, options=options)
            except TypeError:
                raise EnvError(OLD_GYM) from error
            raise
        pair = isinstance(outcome, tuple | list) and len(outcome) == 2
        if not (pair and isinstance(outcome[1], dict | None)):
            raise EnvError(OLD_GYM)
        return outcome[0], outcome[1] or {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        outcome: Any = self.env.step(action)
        if len(outcome) == 4:
            raise EnvError(OLD_GYM)
        if len(outcome) == 6:
            observation, reward, cost, terminated, truncated, info = outcome
            info = {**(info or {}), "cost": cost}
        else:
            observation, reward, terminated, truncated, info = outcome
        if not isinstance(reward, float | int):
            if np.size(reward) != 1:
                raise EnvError(
                    f"the environment returned a vector of {np.size(reward)} rewards, and Reins"
                    " learns from one number; weigh them into one, as MO-Gymnasium's LinearReward"
                    " wrapper does"
                )
            reward = np.asarray(reward).item()
        return observation, reward, terminated, truncated, info or {}


def with_interface(env: gym.Env) -> gym.Env:
    """Put it under the wrappers that `gymnasium.make` added, which take five values for granted."""
    layer = env
    while isinstance(layer, gym.Wrapper):
        ordered = isinstance(layer, TimeLimit) and isinstance(layer.env, OrderEnforcing)
        if isinstance(layer, OrderEnforcing | TimeLimit) and not ordered:
            layer.env = Interface(layer.env)
            return env
        layer = layer.env
    return Interface(env)
