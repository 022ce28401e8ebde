"""A trained agent, as queries, rollouts and exports see it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import torch

from core.common.snapshot import Snapshot
from core.data.habits import Habits
from core.envs.actions import Actions
from core.envs.catalogue import Shape, Task
from core.envs.observations import Arrays, Observations
from core.nn.network import tensors
from core.nn.policy import Policy

COMMAND_FIELDS = ("desired_return", "desired_horizon", "max_cost")


@dataclass(eq=False)
class Agent(ABC):
    algorithm: ClassVar[str]

    task: Task
    observations: Observations
    actions: Actions
    policy: Policy
    facts: dict[str, Any]
    """Whatever else the algorithm keeps with the agent, as JSON."""
    greedy: bool = False
    """Whether it was measured with its likeliest actions, and so takes them by default."""
    habits: Habits | None = None
    """Its environment's, where they are known."""

    @classmethod
    @abstractmethod
    def new_policy(
        cls, observations: Observations, actions: Actions, facts: dict[str, Any]
    ) -> Policy:
        """The untrained module that its weights belong to."""

    @cached_property
    def stds(self) -> list[float]:
        return self.policy.log_std.exp().ravel().tolist()

    def answers(self, inputs: Arrays) -> list[list[float]]:
        """Rows like the policy's outputs, with probabilities in place of the logits."""
        with torch.inference_mode():
            distribution = self.policy(tensors(inputs))
            discrete, continuous = distribution.discrete, distribution.continuous
            if not discrete:
                return distribution.mode().tolist()
            rows = discrete.probabilities.flatten(1)
            return (torch.cat([rows, continuous.mean], 1) if continuous else rows).tolist()

    def fits(self, shape: Shape) -> bool:
        """Whether an environment has its observations and actions."""
        alike = self.actions.same_as(Actions(shape.actions, self.actions.bins))
        own = {key: part for key, part in self.observations.description.items() if key != "names"}
        return alike and own == shape.observations

    def familiar(self, inputs: Arrays) -> list[bool] | None:
        """For one that learned from a log: whether each observation is like any in it."""
        return None

    def details(self) -> dict[str, Any]:
        """What `GET /v1/agents/{id}` shows beyond the environment and its spaces."""
        return {}

    def summary(self) -> dict[str, Any]:
        return self._identity() | self.details()

    def snapshot(self) -> Snapshot:
        meta = self._identity() | {"action_bins": self.actions.bins, "facts": self.facts}
        meta["habits"] = self.habits and self.habits.state_dict()
        return Snapshot(meta, {name: w.numpy() for name, w in self.policy.state_dict().items()})

    def _identity(self) -> dict[str, Any]:
        return {
            "algorithm": self.algorithm,
            "env": self.task.env or None,
            "env_kwargs": self.task.kwargs,
            "observation_space": self.observations.description,
            "action_space": self.actions.description,
            "greedy": self.greedy,
        }

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        meta = snapshot.meta
        observations = Observations(meta["observation_space"])
        actions = Actions(meta["action_space"], meta["action_bins"])
        policy = cls.new_policy(observations, actions, meta["facts"])
        policy.load_state_dict({name: torch.tensor(w) for name, w in snapshot.tensors.items()})
        habits = meta["habits"] and Habits(**meta["habits"])
        task = Task(meta["env"] or "", meta["env_kwargs"])
        return cls(task, observations, actions, policy, meta["facts"], meta["greedy"], habits)


class CommandedAgent(Agent):
    """An agent that takes commands: rows of COMMAND_FIELDS, in users' units.

    Only one that is `budgeted` has the last. With no budget, that is infinite.
    """

    @property
    def budgeted(self) -> bool:
        return self.facts.get("budgeted", False)

    @property
    def command_size(self) -> int:
        return 2 + self.budgeted

    @abstractmethod
    def complete(self, commands: np.ndarray) -> np.ndarray:
        """Fill each NaN: a return with the best one, a horizon with one that suits the return."""

    @abstractmethod
    def advance(self, command: Sequence[float], reward: float, cost: float) -> Sequence[float]:
        """What remains of a command after one step."""

    @abstractmethod
    def trained_on(self, command: Sequence[float]) -> bool:
        """Whether a remaining command, part-way through an episode, is within its training."""

    @property
    @abstractmethod
    def promises(self) -> dict[str, Any]:
        """What `seen_to_do` goes by, for callers who have only the export."""

    @abstractmethod
    def seen_to_do(
        self,
        desired_return: float | None,
        desired_horizon: float | None,
        max_cost: float | None = None,
    ) -> bool:
        """Whether it was shown to meet a command for a whole episode, as it was given."""
