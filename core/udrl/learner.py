"""What the trainer needs of a preset."""

from abc import ABC, abstractmethod

import numpy as np

from core.data.collector import Collector
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful
from core.jobs.trainer import Trained

SEEDS = 2**31
"""Many simulators take only a seed of 32 bits, some of them signed."""


class Learner(Stateful, ABC):
    """A round is `collect` until `collected`, and then `learn` until `learned`."""

    collector: Collector

    @property
    @abstractmethod
    def fewest_steps(self) -> int:
        """That another round needs."""

    @abstractmethod
    def collect(self, progress: float, intervention: int, room: int) -> Arrays:
        """One step in each lane, flagged `lower` where less than the best was asked for.

        `room` is the steps that are left for learning.
        """

    @abstractmethod
    def collected(self, room: int) -> bool: ...

    @abstractmethod
    def learn(self, progress: float) -> float:
        """One update. Gives the behaviour function's loss."""

    @property
    @abstractmethod
    def learned(self) -> bool: ...

    def wants_baseline(self, progress: float) -> bool:
        """Whether it now needs to be told what random actions earn."""
        return False

    def know_baseline(self, mean_return: float, progress: float) -> None:
        return None

    @abstractmethod
    def ladder(self, rungs: int) -> np.ndarray:
        """At most `rungs` commands worth calibrating, by rising return; the last is the best."""

    @abstractmethod
    def frontier(self, rungs: int) -> np.ndarray:
        """For a job with a cost: the best commands under so many rising budgets."""

    @abstractmethod
    def experience(self) -> dict:
        """What `inherit` needs beside the agent."""

    @abstractmethod
    def inherit(self, parent: Trained) -> None:
        """Start from a stored agent. Called before any checkpoint is loaded."""
