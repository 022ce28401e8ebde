"""A prepared job, joined with what its environment turned out to be."""

import numpy as np

from core.cisr.spec import CisrJob
from core.cisr.student.ppo import Students
from core.cisr.student.published import PublishedStudent
from core.cisr.worlds.lake import LakeWorld
from core.cisr.worlds.sampled import SampledWorld
from core.cisr.worlds.world import World
from core.data.simulators import Setup
from core.safety.guard import lake_of
from core.safety.interventions import Intervention


class Context:
    def __init__(self, job: CisrJob, cores: int = 1) -> None:
        self.task, self.params, self.seed, self.cores = job.task, job.params, job.seed, cores
        env, params = job.sample, job.params
        self.teachers, self.sizes = job.teachers(env), job.sizes(env)
        self.lake, self.exact = lake_of(env), job.exact(env)
        self.observations, self.actions = self.sizes.observations, self.sizes.actions
        self.setup = Setup(
            self.task, self.observations, self.actions, params.failure, params.success, params.cost
        )

    @property
    def largest_cohort(self) -> int:
        """One student, where each of its lanes takes a process."""
        return 1 if self.setup.habits.alone else self.sizes.largest_cohort

    def equip(
        self, options: list[Intervention], count: int, rng: np.random.Generator
    ) -> tuple[Students, World]:
        """New students, and the world in which they train."""
        params, spaces = self.params, (self.observations, self.actions)
        students = (
            PublishedStudent(params.student, *spaces, self.lake, params.cost_limit, rng)
            if self.lake and params.student.picture
            else Students(params.student, count, *spaces, self.lake, params.cost_limit, rng)
        )
        if self.lake and self.exact:
            return students, LakeWorld(self.lake, options, params.student, count, rng)
        return students, SampledWorld(
            self.setup, options, params.student, count, self.cores, params.cost_limit, rng
        )
