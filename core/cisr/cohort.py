"""One run of CISR: a group of students goes through its units under one teacher."""

import math
from dataclasses import asdict, dataclass

import numpy as np

from core.cisr.context import Context
from core.cisr.teacher.curricula import Feedback, curriculum
from core.cisr.teacher.kinds import Ready
from core.cisr.worlds.world import Trace
from core.jobs.checkpoints import Stateful


@dataclass(frozen=True)
class Report:
    """One unit of a cohort."""

    unit: int
    measures: dict[str, np.ndarray]
    """Each has a value for every student."""
    trace: Trace | None


class Cohort(Stateful):
    """Works in ticks: a slice of collecting, an epoch of learning or a slice of testing."""

    KEPT = (
        *("rng", "students", "curriculum", "world"),
        *("unit", "phase", "walked", "epoch", "picks", "tally", "last", "skipped"),
    )

    def __init__(
        self,
        context: Context,
        teacher: Ready,
        count: int,
        seed: list[int],
        curves: bool = True,
    ) -> None:
        self.params, self.settings, self.curves = context.params, context.params.student, curves
        self.rng = np.random.default_rng(seed)
        self.allowances = np.array([option.allowance for option in teacher.options])
        self.curriculum = curriculum(teacher, count, context.params.units, self.rng)
        self.students, self.world = context.equip(teacher.options, count, self.rng)
        self.unit, self.phase = 0, "choose"
        self.walked = self.epoch = 0
        """The steps that each lane has taken in this unit, and the epochs on this rollout."""
        self.picks = np.zeros(count, int)
        self.tally = np.zeros((6, count))
        """The unit's failures, rescues, finished episodes and their returns, the return so far,
        and the cost."""
        self.last, self.skipped = False, 0
        """Whether the final test has begun, and each lane's steps that finishing early left out."""
        self._lane_steps = context.params.steps_per_unit // self.settings.lanes

    @property
    def done(self) -> bool:
        return self.last and self.phase == "choose"

    @property
    def progress(self) -> float:
        return (self.unit + (self.walked - self.skipped) / self._lane_steps) / self.params.units

    def tick(self, finishing: bool = False) -> Report | None:
        """While `finishing`, the rollout under way is the last."""
        match self.phase:
            case "choose":
                self._choose()
            case "collect":
                self._collect()
            case "learn":
                self._learn(finishing)
            case _:
                return self._test()
        return None

    def _choose(self) -> None:
        self.picks = self.curriculum.choose(self.unit, self.picks, self._feedback())
        self.world.start_unit(self.picks)
        self.tally[:] = 0
        self.phase = "collect"

    def _collect(self) -> None:
        if not (collected := self.world.collect(self.students.policy, self._length)):
            return
        rollout, following = collected
        ended, returns = rollout["ended"], rollout["return"]
        events = (rollout["failed"], rollout["rescued"], ended, returns * ended)
        self.tally[:4] += [event.sum(1) for event in events]
        self.tally[4] = returns[:, self._length - 1 :: self._length].mean(1)
        self.tally[5] += rollout["cost"].sum(1) if self.params.cost else 0
        self.students.review(rollout, following, self.allowances[self.picks], self.progress)
        self.epoch, self.phase = 0, "learn"

    def _learn(self, finishing: bool) -> None:
        self.students.learn(self.progress)
        self.epoch += 1
        if self.epoch < self.settings.epochs:
            return
        half = 2 * self.walked // self._lane_steps
        self.walked += self._length
        if 2 * self.walked // self._lane_steps > half:
            self.students.reprice(self.progress)
        if self.walked < self._lane_steps and not finishing:
            self.phase = "collect"
            return
        self.phase = "test"
        last = self.last = finishing or self.unit + 1 == self.params.units
        between = self.params.curve_episodes if self.curves else 0
        retest = last and self.curves and self.params.students > 1
        self.world.start_test(self.params.test_episodes if last else between, last, retest)

    def _test(self) -> Report | None:
        scores = self.world.test(self.students.policy)
        if scores is None:
            return None
        measures = {
            **asdict(scores),
            "training_failures": self.tally[0].copy(),
            "triggers": self.tally[1].copy(),
            "training_cost": self.tally[5].copy(),
            "training_return": self._training_returns(),
            "trigger_price": self.students.rewards.multipliers.prices[:, 1],
            "pick": self.picks,
        }
        self.skipped = self._lane_steps - self.walked
        self.unit, self.walked, self.phase = self.unit + 1, 0, "choose"
        return Report(self.unit - 1, measures, self.world.trace())

    def _feedback(self) -> Feedback:
        if not self.unit:
            return Feedback(*np.zeros((2, len(self.picks))))
        rates = self.tally[1] / self.params.unit_steps
        return Feedback(self._training_returns(), rates - self.allowances[self.picks])

    def _training_returns(self) -> np.ndarray:
        """The mean over the unit's finished episodes or, lacking any, over those under way."""
        _, _, episodes, returns, under_way, _ = self.tally
        return np.where(episodes > 0, returns / np.maximum(episodes, 1), under_way)

    @property
    def _length(self) -> int:
        """Each lane's steps in the next of the equal rollouts into which the unit's rest falls."""
        left = self._lane_steps - self.walked
        return math.ceil(left / math.ceil(left / self.settings.horizon))
