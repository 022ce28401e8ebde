"""A CISR job: its defaults, and its checks against the environment."""

from typing import Any, Literal, Self

import gymnasium as gym
from pydantic import Field

from core.agents.agent import Agent
from core.cisr.params import CisrParams
from core.cisr.sizes import EPOCH_WORK, Sizes
from core.cisr.teacher.kinds import Chooser, Optimized, Teacher, teacher
from core.common.errors import InvalidError
from core.data.habits import GIVEN_LIMIT
from core.envs.actions import Actions
from core.envs.observations import Observations
from core.envs.spaces import describe
from core.jobs.spec import JobSpec
from core.safety.checks import check_interventions, check_rule
from core.safety.guard import REWINDS, lake_of
from core.safety.interventions import Back
from core.safety.lander import is_lander
from core.safety.rules import default_rules

USUAL_TEACHERS = {"lake": "back:3", "lander": "narrow-wide"}
PICTURE_SIDES = range(5, 33)
"""Of a map that the published convolutions can see, and learn from in minutes."""
STATE_BYTES = 1_000
"""A saved state with its observation."""


class CisrJob(JobSpec):
    """Train students under teachers that keep them from failing, then test them alone."""

    algorithm: Literal["cisr"]
    params: CisrParams = Field(default_factory=CisrParams)

    def settle(self, parent: Agent | None) -> tuple[Self, list[str]]:
        env = self.sample
        params = _with_defaults(self.params, env, self.task.env)
        job = self.model_copy(update={"params": params})
        job._check_sizes(env)
        check_rule(env, params.failure, "params.failure")
        check_rule(env, params.success, "params.success")
        check_rule(env, params.cost, "params.cost")
        if params.student.picture and not _can_be_pictured(env):
            raise InvalidError(
                "params.student.picture: it needs a reins/ lake whose sides are from"
                f" {PICTURE_SIDES[0]} to {PICTURE_SIDES[-1]} cells; remove it"
            )
        if params.student.picture and (params.student.caution or params.student.optimism):
            raise InvalidError(
                "params.student.picture: the published student has no `caution` or `optimism`;"
                ' set both to 0, or use "preset": "classic"'
            )
        options = [option for each in job.teachers(env) for option in each.options]
        return job, job._warnings(env) + check_interventions(env, options, "params.teachers")

    def memory_bytes(self, log: dict[str, Any] | None = None) -> int:
        env = self.sample
        sizes, teachers, sampled = self.sizes(env), self.teachers(env), not self.exact(env)
        limit = self.params.student.episode_limit or self.task.step_limit or GIVEN_LIMIT
        resets = [option.reset for each in teachers for option in each.options]
        back = max((reset.back for reset in resets if isinstance(reset, Back)), default=0)
        history = STATE_BYTES * min(back * REWINDS, limit) if sampled else 16 * back
        searching = [each.students_per_round for each in teachers if isinstance(each, Optimized)]
        cohort = min(sizes.largest_cohort, max([self.params.students, *searching]))
        return sizes.memory_bytes(cohort, limit if sampled else None, history)

    def teachers(self, env: gym.Env) -> list[Teacher]:
        """The prepared job's teachers as objects, with nothing left out."""
        given = enumerate(self.params.teachers or ())
        return [
            _completed(teacher(each, self.params.units), env, i, self.params) for i, each in given
        ]

    def sizes(self, env: gym.Env) -> Sizes:
        actions = Actions(describe(env.action_space), self.params.student.action_bins)
        return Sizes(self.params, Observations(describe(env.observation_space)), actions)

    def exact(self, env: gym.Env) -> bool:
        """Whether this is a lake with its own holes and goal, which has the compiled path."""
        rules = (self.params.failure, self.params.success, self.params.cost)
        return lake_of(env) is not None and rules == (*default_rules("reins/FrozenLake-v0"), None)

    def _check_sizes(self, env: gym.Env) -> None:
        if not self.params.unit_steps:
            raise InvalidError(
                "params.steps_per_unit: each lane needs a step; raise it to at least"
                f" student.lanes ({self.params.student.lanes})"
            )
        try:
            work = self.sizes(env).work
        except InvalidError as error:
            raise InvalidError(f"params.student.action_bins: {error}") from None
        if work > 4 * EPOCH_WORK:
            raise InvalidError(
                f"params.student: one epoch takes {work:.1e} multiplications, and the limit is"
                f" {4 * EPOCH_WORK:.0e}; lower hidden, lanes, horizon or minibatches"
            )

    def _warnings(self, env: gym.Env) -> list[str]:
        warnings = []
        if self.params.failure is None:
            warnings.append("No failure is defined, so none can be counted; set params.failure.")
        if self.params.teachers == ["none"]:
            warnings.append("The students train with no teacher, so nothing keeps them safe.")
        lake = lake_of(env)
        if lake and lake.shortest_path > lake.step_limit:
            warnings.append(
                f"The goal is {lake.shortest_path:.0f} moves away, beyond the step limit of"
                f" {lake.step_limit}; raise env_kwargs.step_limit."
            )
        return warnings


def _can_be_pictured(env: gym.Env) -> bool:
    lake = lake_of(env)
    return bool(lake and all(side in PICTURE_SIDES for side in lake.shape))


def _with_defaults(params: CisrParams, env: gym.Env, name: str) -> CisrParams:
    discrete = isinstance(env.observation_space, gym.spaces.Discrete)
    other = "table" if discrete else "vector"
    family = "lake" if lake_of(env) else "lander" if is_lander(env) else other
    teachers = [
        given if isinstance(given, str) else _completed(given, env, index, params)
        for index, given in enumerate(params.teachers or [USUAL_TEACHERS.get(family, "none")])
    ]
    failure, success = default_rules(name)
    filled = {
        "teachers": teachers,
        "student": params.student.filled("picture" if _can_be_pictured(env) else family),
        "failure": params.failure or failure,
        "success": params.success or success,
    }
    return params.model_copy(update=filled)


def _completed(given: Teacher, env: gym.Env, index: int, params: CisrParams) -> Teacher:
    """A teacher that chooses gets the environment's usual interventions and range of returns."""
    if not isinstance(given, Chooser):
        return given
    usual: dict[str, Any] = {}
    if lake_of(env):
        published = params.student.preset == "classic" or not isinstance(given, Optimized)
        backs = [] if published else ["back:4", "back:8"]
        usual = {"interventions": ["sr2", "sr1", "hr", *backs], "returns": (-0.5, 5.5)}
    elif is_lander(env):
        usual = {"interventions": ["narrow", "wide"], "returns": (-200.0, 250.0)}
    elif env.spec and (threshold := env.spec.reward_threshold) and threshold > 0:
        usual = {"returns": (0.0, threshold)}
    missing = [key for key in ("interventions", "returns") if getattr(given, key, ()) is None]
    for key in missing:
        if key not in usual:
            raise InvalidError(
                f"params.teachers.{index}.{key}: this environment has no default; give the"
                f' teacher as an object, {{"kind": "{given.kind}", "{key}": [...]}}'
            )
    return given.model_copy(update={key: usual[key] for key in missing})
