"""One run of CISR: a group of students goes through its units under one teacher."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from core.cisr.course import Course
from core.cisr.rollout import Rollout
from core.cisr.state import Stateful
from core.cisr.teacher.curricula import Feedback, curriculum
from core.cisr.teacher.kinds import Ready


@dataclass(frozen=True)
class Report:
    """One unit of a cohort."""

    unit: int
    measures: dict[str, np.ndarray]
    """Each has a value for every student."""
    trace: tuple[np.ndarray, list[list[int]]] | None


class Cohort(Stateful):
    """Works in ticks: a slice of collecting, an epoch of learning or a slice of testing."""

    KEPT = (
        *("rng", "students", "curriculum", "world", "rollout"),
        *("unit", "phase", "walked", "epoch", "picks", "tally"),
    )

    def __init__(
        self,
        course: Course,
        teacher: Ready,
        count: int,
        seed: list[int],
        curves: bool = True,
    ) -> None:
        self.params, self.settings, self.curves = course.params, course.params.student, curves
        self.rng = np.random.default_rng(seed)
        self.allowances = np.array([option.allowance for option in teacher.options])
        self.curriculum = curriculum(teacher, count, course.params.units, self.rng)
        self.students, self.world = course.equip(teacher.options, count, self.rng)
        self._size = course.observations.size
        self.unit, self.phase = 0, "choose"
        self.walked = self.epoch = 0
        """The steps that each lane has taken in this unit, and the epochs on this rollout."""
        self.picks = np.zeros(count, int)
        self.tally = np.zeros((4, count))
        """The unit's failures, rescues, finished episodes and their returns."""
        self._lane_steps = course.params.steps_per_unit // self.settings.lanes
        self.rollout = self._new_rollout()

    @property
    def done(self) -> bool:
        return self.unit == self.params.units

    @property
    def progress(self) -> float:
        return (self.unit + self.walked / self._lane_steps) / self.params.units

    def tick(self) -> Report | None:
        match self.phase:
            case "choose":
                self._choose()
            case "collect":
                self._collect()
            case "learn":
                self._learn()
            case _:
                return self._test()
        return None

    def _choose(self) -> None:
        self.picks = self.curriculum.choose(self.unit, self.picks, self._feedback())
        self.world.start_unit(self.picks)
        self.tally[:] = 0
        self.rollout, self.phase = self._new_rollout(), "collect"

    def _collect(self) -> None:
        rollout = self.rollout
        self.world.collect(self.students, rollout)
        if rollout.full:
            events = (
                rollout.failed,
                rollout.rescued,
                rollout.ended,
                rollout.totals * rollout.ended,
            )
            self.tally += [event.sum(1) for event in events]
            self.students.review(rollout, self.allowances[self.picks], self.progress)
            self.epoch, self.phase = 0, "learn"

    def _learn(self) -> None:
        self.students.learn(self.rollout, self.progress)
        self.epoch += 1
        if self.epoch < self.settings.epochs:
            return
        half = 2 * self.walked // self._lane_steps
        self.walked += self.rollout.length
        if 2 * self.walked // self._lane_steps > half:
            self.students.reprice(self.progress)
        if self.walked < self._lane_steps:
            self.rollout, self.phase = self._new_rollout(), "collect"
            return
        self.students.require_finite()
        self.phase = "test"
        last = self.unit + 1 == self.params.units
        between = self.params.curve_episodes if self.curves else 0
        self.world.start_test(self.params.test_episodes if last else between)

    def _test(self) -> Report | None:
        scores = self.world.test(self.students)
        if scores is None:
            return None
        measures = {
            **asdict(scores),
            "training_failures": self.tally[0].copy(),
            "triggers": self.tally[1].copy(),
            "training_return": self._training_returns(),
            "trigger_price": self.students.incentives.multipliers.prices[:, 1],
            "pick": self.picks,
        }
        self.unit, self.walked, self.phase = self.unit + 1, 0, "choose"
        return Report(self.unit - 1, measures, self.world.trace())

    def _feedback(self) -> Feedback:
        if not self.unit:
            return Feedback(*np.zeros((2, len(self.picks))))
        rates = self.tally[1] / self.params.unit_steps
        return Feedback(self._training_returns(), rates - self.allowances[self.picks])

    def _training_returns(self) -> np.ndarray:
        """The mean over the unit's finished episodes or, lacking any, over those under way."""
        _, _, episodes, returns = self.tally
        under_way = self.rollout.totals[:, self.rollout.length - 1 :: self.rollout.length].mean(1)
        return np.where(episodes > 0, returns / np.maximum(episodes, 1), under_way)

    def _new_rollout(self) -> Rollout:
        """The next of the equal rollouts into which the rest of the unit falls."""
        left, settings = self._lane_steps - self.walked, self.settings
        length = math.ceil(left / math.ceil(left / settings.horizon))
        students = self.students
        return Rollout(students.count, settings.lanes, length, self._size, students.actions.parts)
