"""What every kind of log is read as."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from core.data.logs import limits
from core.envs.observations import Arrays
from core.envs.spaces import Description


@dataclass
class Spread:
    """Of one number of the observation or the action, over the steps so far."""

    low: float = np.inf
    high: float = -np.inf
    whole: bool = True
    values: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    """The distinct ones, until there are too many to be choices."""

    def add(self, numbers: np.ndarray) -> None:
        self.low = min(self.low, float(str(numbers.min())))  # by its text, so that 0.1 stays 0.1
        self.high = max(self.high, float(str(numbers.max())))
        self.whole = self.whole and not (numbers % 1).any()
        if len(self.values) <= limits.CHOICES:
            self.values = np.union1d(self.values, numbers)[: limits.CHOICES + 1]


@dataclass(frozen=True)
class Reading:
    """What a source turned out to hold."""

    observation_space: Description
    action_space: Description
    observations: list[dict[str, Any]]
    actions: list[dict[str, Any]]
    """For each number: its `name` and `kind`. With `codes`, it is stored as one of those, and
    stands for the label at the same place."""
    others: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Source(ABC):
    format: str

    @abstractmethod
    def batches(self) -> Iterator[Arrays]:
        """Steps: `observation`, `action` as the numbers that the environment took, and `reward`.

        Where known, also an `episode`'s key, `terminated`, `truncated` and `cost`.
        """

    @abstractmethod
    def reading(self, observations: list[Spread], actions: list[Spread]) -> Reading:
        """Called after the last batch."""
