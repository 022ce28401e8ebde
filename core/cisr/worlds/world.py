"""What a cohort needs of the place where it trains."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from core.cisr.agent import StudentPolicy
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful


@dataclass(frozen=True)
class Scores:
    """Each student's test, with no teacher."""

    success_rate: np.ndarray
    average_return: np.ndarray
    failure_rate: np.ndarray
    """The share of its episodes that had a failure."""
    average_cost: np.ndarray
    evaluation_failures: np.ndarray
    greedy: np.ndarray
    """Whether it was tested with its likeliest actions."""
    retested_success_rate: np.ndarray
    retested_average_return: np.ndarray
    retested_average_cost: np.ndarray
    """For the best student, from episodes that had no say in picking it."""


@dataclass(frozen=True)
class Trace:
    """One unit on a map."""

    visits: np.ndarray
    """The training steps onto each cell."""
    triggers: np.ndarray
    """For each cell, whether any student would have been rescued there."""
    paths: list[list[int]]
    """Some episodes with no teacher."""


def best_of(
    success_rates: np.ndarray,
    returns: np.ndarray,
    costs: np.ndarray | None = None,
    limit: float | None = None,
) -> int:
    """The student least over the cost limit, then by success rate, and then by return."""
    room = [] if costs is None or limit is None else [np.minimum(limit - costs, 0)]
    return int(np.lexsort([returns, np.nan_to_num(success_rates), *room])[-1])


class World(Stateful, ABC):
    """`collect` and `test` each do a bounded piece of work, and give None until it is all done."""

    evaluation_steps = 0
    reported = False
    """Whether any step's info has had the key that the failure rule names."""

    @abstractmethod
    def start_unit(self, picks: np.ndarray) -> None:
        """Put each student under the option that its teacher picked."""

    @abstractmethod
    def collect(self, policy: StudentPolicy, length: int) -> tuple[Arrays, Arrays] | None:
        """A rollout of so many steps in each lane, and what each lane sees next."""

    @abstractmethod
    def start_test(self, episodes: int, final: bool, retest: bool) -> None:
        """A final test first finds whether drawn or likeliest actions serve each student better.

        With `retest`, the best student then plays as many episodes again.
        """

    @abstractmethod
    def test(self, policy: StudentPolicy) -> Scores | None: ...

    def trace(self) -> Trace | None:
        return None

    def close(self) -> None:
        return None
