"""For callers of `predict`, such as Stable-Baselines3, which hold observations in batches."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from reins.costs import Cost
from reins.errors import Error
from reins.playing import Command, Player
from reins.values import Space, leaves, parts


def split(space: Space, observation: Any) -> tuple[list[Any], bool]:
    """The observations in a batch, and whether it was one."""
    _, leaf, numbers = next(leaves(space, observation, ""))
    if np.ndim(numbers) <= len(leaf.get("shape", ())):
        return [observation], False
    return [_row(space, observation, index) for index in range(len(numbers))], True


def _row(space: Space, batch: Any, index: int) -> Any:
    if "spaces" not in space:
        return batch[index]
    row = {key: _row(part, batch[key], index) for key, part in parts(space).items()}
    return row if space["type"] == "Dict" else list(row.values())


def stack(actions: list[Any]) -> Any:
    return actions if isinstance(actions[0], tuple | dict) else np.array(actions)


class Commanded(gym.Wrapper):
    """An environment that can `predict` its own next action, under a command in each episode."""

    def __init__(self, env: gym.Env, agent: Player, command: Command, cost: Cost) -> None:
        super().__init__(env)
        self._agent, self._command = agent, command
        self._read_cost = agent.meter(cost, command)
        self._seen: tuple[Any, float | None, Any, float | None] | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        self._pilot = self._agent.pilot(seed=seed, **self._command)
        self._seen = observation, None, self._agent.mask(self.env, info), None
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = outcome = self.env.step(action)
        mask = None if terminated or truncated else self._agent.mask(self.env, info)
        self._seen = observation, float(reward), mask, self._read_cost(outcome)
        return outcome

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool | None = None,
    ) -> tuple[Any, None]:
        rows, batched = split(self._agent.observation_space, observation)
        if self._seen is None or len(rows) > 1:
            mend = "pass it as the environment too: evaluate_policy(commanded, commanded)"
            raise Error("invalid_request", f"it predicts once for each of its own steps; {mend}")
        self._pilot.greedy = deterministic
        action, self._seen = self._pilot.act(*self._seen), None
        return stack([action]) if batched else action, None
