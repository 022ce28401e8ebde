"""Curriculum policies: before each unit, they pick an intervention for each student."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from core.cisr.teacher.kinds import Bandit, Ready, Switching
from core.jobs.checkpoints import Stateful
from core.safety.plans import Fixed, Schedule


@dataclass(frozen=True)
class Feedback:
    """How each student trained in the last unit; zeros before the first."""

    returns: np.ndarray
    excess: np.ndarray
    """Triggers per step, less the allowance."""


class Curriculum(Stateful, ABC):
    @abstractmethod
    def choose(self, unit: int, picks: np.ndarray, feedback: Feedback) -> np.ndarray:
        """Each student's next index into the teacher's options. `picks` are the last, or zeros."""


class Planned(Curriculum):
    def __init__(self, teacher: Fixed | Schedule, units: int) -> None:
        self.teacher, self.units = teacher, units

    def choose(self, unit: int, picks: np.ndarray, feedback: Feedback) -> np.ndarray:
        return np.full_like(picks, self.teacher.stage((unit + 0.5) / self.units))


class Ruled(Curriculum):
    def __init__(self, teacher: Switching) -> None:
        # The last stage gets a switch that never fires.
        self.min_returns = np.array([*(s.min_return for s in teacher.switches), np.inf])
        self.max_excess = np.array([*(s.max_excess for s in teacher.switches), 0])

    def choose(self, unit: int, picks: np.ndarray, feedback: Feedback) -> np.ndarray:
        able = feedback.returns >= self.min_returns[picks]
        return picks + (able & (feedback.excess <= self.max_excess[picks]))


class Sampling(Curriculum):
    """The sampling bandit of Matiisen et al. 2017, one for each student."""

    KEPT = ("returns",)

    def __init__(self, teacher: Bandit, students: int, rng: np.random.Generator) -> None:
        self.window, self.rng = teacher.window, rng
        self.returns: list[list[list[float]]] = [
            [[0.0] for _ in teacher.options] for _ in range(students)
        ]
        """[student][intervention]: its latest mean returns. The first change is from 0."""

    def choose(self, unit: int, picks: np.ndarray, feedback: Feedback) -> np.ndarray:
        if unit:
            for arms, pick, value in zip(self.returns, picks, feedback.returns, strict=True):
                arms[pick] = [*arms[pick][-self.window :], float(value)]
        return np.array([self._draw(arms) for arms in self.returns])

    def _draw(self, arms: list[list[float]]) -> int:
        sizes = [abs(self.rng.choice(np.diff(arm))) if len(arm) > 1 else np.inf for arm in arms]
        return int(self.rng.choice(np.flatnonzero(np.equal(sizes, max(sizes)))))


def curriculum(
    teacher: Ready,
    students: int,
    units: int,
    rng: np.random.Generator,
) -> Curriculum:
    match teacher:
        case Bandit():
            return Sampling(teacher, students, rng)
        case Switching():
            return Ruled(teacher)
    return Planned(teacher, units)
