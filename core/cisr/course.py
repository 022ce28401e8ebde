"""A prepared job, joined with what its environment turned out to be."""

import numpy as np
from scipy import sparse

from core.cisr.inputs import Table, Vectors, lake_features
from core.cisr.spec import CisrJob
from core.cisr.students import Students
from core.cisr.worlds.lake import LakeWorld
from core.cisr.worlds.lanes import blaming_the_environment
from core.cisr.worlds.sampled import SampledWorld
from core.cisr.worlds.world import World
from core.safety.guard import Guard, lake_of
from core.safety.interventions import Intervention


class Course:
    def __init__(self, job: CisrJob) -> None:
        self.task, self.params, self.seed = job.task, job.params, job.seed
        with blaming_the_environment():
            env = self.task.make()
        with env:
            self.teachers, self.sizes = job.teachers(env), job.sizes(env)
            self.lake, self.exact = lake_of(env), job.exact(env)
        self.observations, self.actions = self.sizes.observations, self.sizes.actions

    def equip(
        self, options: list[Intervention], count: int, rng: np.random.Generator
    ) -> tuple[Students, World]:
        """New students, and the world in which they train."""
        settings = self.params.student
        students = Students(settings, count, self._inputs(count), self.actions, rng)
        if self.lake and self.exact:
            return students, LakeWorld(self.lake, options, settings, count, rng)
        return students, SampledWorld(self._guarded, self.observations, options, students, rng)

    def _inputs(self, count: int) -> Table | Vectors:
        s = self.params.student
        if self.lake:
            return Table(lake_features(self.lake, s.near, s.sight, s.radius, s.power))
        if states := self.sizes.states:
            return Table(sparse.eye_array(states), self.observations.description["start"])
        return Vectors(self.observations, count)

    def _guarded(self, step_limit: int | None) -> Guard:
        return Guard(self.task.make(step_limit), self.params.failure, self.params.success)
