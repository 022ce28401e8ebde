"""What every job says, whatever its algorithm."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Self

import gymnasium as gym
from pydantic import Field, model_validator

from core.agents.agent import Agent
from core.common.errors import InvalidError
from core.common.model import Folded, Model
from core.envs.catalogue import Shape, Task
from core.envs.observations import Observations

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class JobSpec(Model):
    algorithm: str
    env: str | None = Field(None, max_length=200)
    """An id from `GET /v1/envs`. With a dataset it is optional, and serves only to calibrate."""
    dataset: Annotated[str | None, Folded] = Field(None, max_length=100)
    """UDRL: learn from this log, an id from `POST /v1/datasets`."""
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    """The environment's own settings."""
    seed: Seed = 0
    """The same job with the same seed gives the same result."""
    name: str | None = Field(None, max_length=200)
    """A label of your own."""

    @model_validator(mode="after")
    def _has_something_to_learn_from(self) -> Self:
        if self.env is None and not self.dataset:
            raise ValueError("env: it is required, unless a UDRL job is given a `dataset`")
        if self.env is None and self.env_kwargs:
            raise ValueError("env_kwargs: they need an `env`")
        return self

    @property
    def task(self) -> Task:
        return Task(self.env or "", self.env_kwargs)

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
        self,
        parent: Agent | None = None,
        sample: Callable[[Task], gym.Env] = Task.sample,
        log: dict[str, Any] | None = None,
    ) -> tuple[Self, list[str]]:
        """Check the job against its environment; give it with all defaults, and any warnings.

        `log` is the summary of its dataset.
        """
        if self.env is None:
            assert log
            return self.settle_on(log), []
        task = Task.checked(self.env, self.env_kwargs)
        job = self.model_copy(update={"env": task.env, "env_kwargs": task.kwargs})
        vars(job)["sample"] = sample(task)
        notes = Observations(job.shape.observations).notes
        job, warnings = (job.settle_on(log), []) if log else job.settle(parent)
        return job, warnings + notes

    def settle_on(self, log: dict[str, Any]) -> Self:
        """As `settle`, for a job with a dataset."""
        raise InvalidError(f"dataset: {self.algorithm} needs a simulator; use udrl, or remove it")

    @abstractmethod
    def settle(self, parent: Agent | None) -> tuple[Self, list[str]]:
        """The algorithm's share of `prepare`. Raises InvalidError. Settling twice is harmless."""

    @abstractmethod
    def memory_bytes(self, log: dict[str, Any] | None = None) -> int:
        """About how much memory the prepared job's own data takes at its peak."""
