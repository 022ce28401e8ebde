"""What every job says, whatever its algorithm."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Self

import gymnasium as gym
from pydantic import Field

from core.agents.agent import Agent
from core.common.model import Model
from core.envs.catalogue import Shape, Task
from core.envs.observations import Observations

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class JobSpec(Model):
    algorithm: str
    env: str = Field(max_length=200)
    """An id from `GET /v1/envs`."""
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    """The environment's own settings."""
    seed: Seed = 0
    """The same job with the same seed gives the same result."""
    name: str | None = Field(None, max_length=200)
    """A label of your own."""

    @property
    def task(self) -> Task:
        return Task(self.env, self.env_kwargs)

    @cached_property
    def sample(self) -> gym.Env:
        """One closed instance for all checks, since building one can be slow. Copies share it."""
        return self.task.sample()

    @property
    def shape(self) -> Shape:
        return self.task.shape(self.sample)

    @property
    def parent_id(self) -> str | None:
        """The stored agent that this job trains on from."""
        return None

    def prepare(
        self, parent: Agent | None = None, sample: Callable[[Task], gym.Env] = Task.sample
    ) -> tuple[Self, list[str]]:
        """Check the job against its environment; give it with all defaults, and any warnings."""
        task = Task.checked(self.env, self.env_kwargs)
        job = self.model_copy(update={"env": task.env, "env_kwargs": task.kwargs})
        vars(job)["sample"] = sample(task)
        notes = Observations(job.shape.observations).notes
        job, warnings = job.settle(parent)
        return job, warnings + notes

    @abstractmethod
    def settle(self, parent: Agent | None) -> tuple[Self, list[str]]:
        """The algorithm's share of `prepare`. Raises InvalidError. Settling twice is harmless."""

    @abstractmethod
    def memory_bytes(self) -> int:
        """About how much memory the prepared job's own data takes at its peak."""
