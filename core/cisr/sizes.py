"""How many students train together, and what they ask of a worker."""

from dataclasses import dataclass
from functools import cached_property

from core.cisr.params import CisrParams
from core.envs.actions import Actions
from core.envs.observations import Observations
from core.nn.sizes import SCRATCH_BYTES, Footprint

EPOCH_WORK = 2 * 10**9
"""The multiplications in one forward pass over a cohort's rollout: about half a second an epoch."""
LARGEST_COHORT = 10
"""Larger ones are slower a student: their arrays are big enough to go back to the system."""
MOST_LANES = 160
PICTURE_BYTES = 1_000
"""What the convolutions make of one cell, in the picture of a walker on another."""
ELEMENT_WORK = 30
"""What it takes to move a number through memory, beside multiplying it in a dense product."""


@dataclass(frozen=True)
class Sizes:
    params: CisrParams
    observations: Observations
    actions: Actions

    @cached_property
    def _footprint(self) -> Footprint:
        return Footprint(self.observations, self.actions, self.params.student.hidden, 2)

    @property
    def _steps(self) -> int:
        student = self.params.student
        return min(student.lanes * student.horizon, self.params.unit_steps)

    @property
    def work(self) -> int:
        """Of one student in one epoch."""
        footprint, minibatches = self._footprint, self.params.student.minibatches
        rows = max(self._steps, minibatches * self.observations.states)
        moved = rows * footprint.activations + minibatches * footprint.weights
        return rows * footprint.dense_weights + ELEMENT_WORK * moved

    @property
    def largest_cohort(self) -> int:
        lanes = self.params.student.lanes
        if self.params.student.picture:
            return 1
        return max(1, min(LARGEST_COHORT, MOST_LANES // lanes, EPOCH_WORK // self.work))

    def memory_bytes(self, cohort: int, episode_limit: int | None, history: int) -> int:
        """With no `episode_limit`, the lanes are a lake's and have no environments."""
        params, footprint, states = self.params, self._footprint, self.observations.states
        rows = max(self._steps // params.student.minibatches, states)
        lanes = params.student.lanes
        each = footprint.memory_bytes(
            self._steps, rows, lanes * bool(episode_limit), episode_limit or 0
        )
        each += params.student.picture * PICTURE_BYTES * states**2
        agents = len(params.teachers or ()) * footprint.weights
        records = params.units * (states + 10 * params.students)
        return SCRATCH_BYTES + cohort * (each + lanes * history) + 16 * agents + 32 * records
