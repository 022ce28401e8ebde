"""What a cohort needs of the place where it trains."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from core.cisr.rollout import Rollout
from core.cisr.state import Stateful
from core.cisr.student.ppo import Students


@dataclass(frozen=True)
class Scores:
    """Each student's test, with no teacher."""

    success_rate: np.ndarray
    average_return: np.ndarray
    evaluation_failures: np.ndarray


class World(Stateful, ABC):
    """`collect` and `test` each do a bounded piece of work, and are called until it is all done."""

    @abstractmethod
    def start_unit(self, picks: np.ndarray) -> None:
        """Begin new episodes, for each student under the option that its teacher picked."""

    @abstractmethod
    def collect(self, students: Students, rollout: Rollout) -> None:
        """Fill some more of the rollout."""

    @abstractmethod
    def start_test(self, episodes: int) -> None: ...

    @abstractmethod
    def test(self, students: Students) -> Scores | None: ...

    def trace(self) -> tuple[np.ndarray, list[list[int]]] | None:
        """On a map: the unit's visits to each cell, and some of the paths that were walked."""
        return None

    def close(self) -> None:
        return None
