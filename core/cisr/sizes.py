"""What a job asks of a worker, worked out before anything is allocated."""

import math
from dataclasses import dataclass
from itertools import pairwise

from core.cisr.params import CisrParams
from core.envs.spaces import Actions, Observations

EPOCH_WORK = 10**9
"""The multiplications in one forward pass over a cohort's rollout: about half a second an epoch."""
LARGEST_COHORT = 10
"""Larger ones are slower a student: their arrays are big enough to go back to the system."""
MOST_LANES = 160
ELEMENT_WORK = 30
"""What it takes to move a number through memory, beside multiplying it in a dense product."""
ENVIRONMENT_BYTES = 300_000
"""A Box2D world; most others take less."""


@dataclass(frozen=True)
class Sizes:
    params: CisrParams
    observations: Observations
    actions: Actions

    @property
    def states(self) -> int:
        """Of a Discrete observation; otherwise 0."""
        return self.observations.description.get("n", 0)

    @property
    def work(self) -> int:
        """Of one student in one epoch."""
        student, outputs = self.params.student, self.actions.width
        if not self.states:
            return self._steps * (self._weights + ELEMENT_WORK * sum(self._widths))
        inner = self._weights - self.states * self._widths[1]
        table = self.states * (inner + ELEMENT_WORK * sum(self._widths[1:]))
        return student.minibatches * table + ELEMENT_WORK * self._steps * outputs

    @property
    def cohorts(self) -> list[int]:
        """The students of one teacher, in the groups that train together."""
        total = self.params.students
        count = math.ceil(total / self.largest_cohort)
        return [(total + index) // count for index in range(count)]

    @property
    def largest_cohort(self) -> int:
        lanes = self.params.student.lanes
        return max(1, min(LARGEST_COHORT, MOST_LANES // lanes, EPOCH_WORK // self.work))

    def memory_bytes(self, cohort: int, sampled: bool, paths: int) -> int:
        params, student = self.params, self.params.student
        # Two networks with Adam's state and scratch space, and three copies while checkpointing.
        networks = 2 * self._weights * (7 + 3 * 3)
        rollout = 4 * self._steps * (2 * self.observations.size + self.actions.parts + 6)
        rows = (
            self.states * sum(self._widths[1:]) if self.states else self._steps * sum(self._widths)
        )
        passes = 6 * rows + self._steps * (10 * self.actions.width + 40)
        lanes = student.lanes * (2 * ENVIRONMENT_BYTES * sampled + paths)
        agents = len(params.teachers or ()) * (self._weights + self.states * self.actions.width)
        records = params.units * (self.states + 10 * params.students)
        return cohort * (4 * (networks + rollout + passes) + lanes) + 16 * agents + 32 * records

    @property
    def _steps(self) -> int:
        student = self.params.student
        return min(student.lanes * student.horizon, self.params.unit_steps)

    @property
    def _widths(self) -> list[int]:
        return [self.observations.width, *self.params.student.hidden, self.actions.width]

    @property
    def _weights(self) -> int:
        return sum(inputs * outputs for inputs, outputs in pairwise(self._widths))
