"""A prepared job, joined with what its environment turned out to be."""

import numpy as np

from core.cisr.inputs import Table, Vectors
from core.cisr.spec import CisrJob
from core.cisr.student.caution import lake_view
from core.cisr.student.ppo import Students
from core.cisr.worlds.lake import LakeWorld
from core.cisr.worlds.sampled import SampledWorld
from core.cisr.worlds.world import World
from core.episodes import blaming_the_environment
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
        observations = self.observations
        inputs = Table(observations) if self.sizes.states else Vectors(observations, count)
        view = lake_view(self.lake) if self.lake and settings.caution else None
        students = Students(settings, count, inputs, self.actions, view, rng)
        if self.lake and self.exact:
            return students, LakeWorld(self.lake, options, settings, count, rng)
        return students, SampledWorld(self._guarded, self.observations, options, students, rng)

    def info_keys(self) -> list[str]:
        """What the environment reports on an episode's first step."""
        [action] = self.actions.values(np.zeros((1, self.actions.parts), int))
        with blaming_the_environment(), self.task.make() as env:
            env.reset(seed=self.seed)
            info = env.step(action)[4]
        return list(info)

    def _guarded(self, step_limit: int | None) -> Guard:
        return Guard(self.task.make(step_limit), self.params.failure, self.params.success)
