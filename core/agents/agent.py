"""A trained agent, as queries, rollouts and exports see it. It needs NumPy alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np

from core.common.snapshot import Snapshot
from core.envs.catalogue import Task
from core.envs.spaces import Actions, Observations

Array = Any
"""A NumPy array or a torch tensor, as the `xp` beside it says."""


@dataclass(eq=False)
class Agent(ABC):
    algorithm: ClassVar[str]

    task: Task
    observations: Observations
    actions: Actions
    weights: dict[str, np.ndarray]
    facts: dict[str, Any]
    """Whatever else the algorithm keeps with the agent, as JSON."""

    @abstractmethod
    def forward(
        self, xp: ModuleType, weights: dict[str, Array], numbers: Array, commands: Array | None
    ) -> Array:
        """Logits [n, actions.width] from float32 observations [n, size] and commands [n, 2].

        Written once for `xp` = numpy (queries) and `xp` = torch (traced for the ONNX export).
        """

    def probabilities(self, numbers: np.ndarray, commands: np.ndarray | None) -> np.ndarray:
        if commands is not None:
            commands = commands.astype(np.float32)
        return self.actions.probabilities(np, self.forward(np, self.weights, numbers, commands))

    def details(self) -> dict[str, Any]:
        """What `GET /v1/agents/{id}` shows beyond the environment and its spaces."""
        return {}

    def make_env(self, render: bool = False) -> gym.Env:
        """The environment in which this agent is scored."""
        return self.task.make(render=render)

    def summary(self) -> dict[str, Any]:
        return self._identity() | self.details()

    def snapshot(self) -> Snapshot:
        meta = self._identity() | {"action_bins": self.actions.bins, "facts": self.facts}
        return Snapshot(meta, self.weights)

    def _identity(self) -> dict[str, Any]:
        return {
            "algorithm": self.algorithm,
            "env": self.task.env,
            "env_kwargs": self.task.kwargs,
            "observation_space": self.observations.description,
            "action_space": self.actions.description,
        }

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        meta = snapshot.meta
        return cls(
            Task(meta["env"], meta["env_kwargs"]),
            Observations(meta["observation_space"]),
            Actions(meta["action_space"], meta["action_bins"]),
            snapshot.tensors,
            meta["facts"],
        )


class CommandedAgent(Agent):
    """An agent that takes commands: rows of (desired return, desired horizon), in users' units."""

    @abstractmethod
    def complete(self, commands: np.ndarray) -> np.ndarray:
        """Fill each NaN: a return with the best one, a horizon with one that suits the return."""

    @abstractmethod
    def advance(self, commands: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """The commands that remain after one step that earned `rewards`."""

    @abstractmethod
    def trained_on(self, commands: np.ndarray) -> np.ndarray:
        """Whether each remaining command, part-way through an episode, is within its training."""

    @abstractmethod
    def seen_to_do(self, commands: np.ndarray) -> np.ndarray:
        """Whether each command for a whole episode is within its calibration."""
