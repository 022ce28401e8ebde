"""What a UDRL job says, and the checks that it passes at submission."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field

from core.agents.agent import Agent
from core.common.errors import InvalidError
from core.common.model import Folded
from core.envs.actions import Actions
from core.envs.catalogue import Shape
from core.envs.observations import Observations
from core.jobs.spec import JobSpec
from core.safety.checks import check_interventions, check_rule
from core.safety.plans import plan
from core.safety.rules import default_rules
from core.udrl import limits, presets
from core.udrl.params import STRUCTURE, UdrlParams


class UdrlJob(JobSpec):
    """Upside-Down RL: trains an agent that takes a desired return and horizon as its command."""

    algorithm: Annotated[Literal["udrl"], Folded]
    params: UdrlParams = Field(default_factory=UdrlParams)

    @property
    def parent_id(self) -> str | None:
        return self.params.from_agent

    def settle(self, parent: Agent | None) -> tuple[Self, list[str]]:
        shape = self.shape
        given = {name: value for name, value in self.params if value is not None}
        if parent:
            given |= self._inherit(parent, shape)
        preset = given["preset"]
        if foreign := sorted(given.keys() & presets.only_in_other(preset)):
            raise InvalidError(
                f"params.{foreign[0]}: the {preset} preset has no such setting;"
                " remove it or choose the other preset"
            )
        filled = {"failure": default_rules(self.env)[0]} | presets.filled(given, self.env, shape)
        for name, needed in self._idle_settings(shape).items():
            if name in given:
                raise InvalidError(f"params.{name}: it has no effect without {needed}; remove it")
            filled.pop(name, None)
        job = self.model_copy(update={"params": self.params.model_copy(update=filled)})
        limits.memory_bytes(job.params, *job.spaces(shape))
        return job, job._check_safety()

    def spaces(self, shape: Shape) -> tuple[Observations, Actions]:
        try:
            actions = Actions(shape.actions, self.params.action_bins)
        except InvalidError as error:
            raise InvalidError(f"params.action_bins: {error}") from None
        return Observations(shape.observations), actions

    def _idle_settings(self, shape: Shape) -> dict[str, str]:
        idle = {}
        if not Actions(shape.actions).continuous:
            idle["action_bins"] = "a Box of actions"
        if not self.params.teacher:
            idle["rescue_penalty"] = "a teacher"
        return idle

    def _inherit(self, parent: Agent, shape: Shape) -> dict[str, Any]:
        if parent.algorithm != "udrl":
            raise InvalidError("params.from_agent: that is a CISR student; name a UDRL agent")
        if not parent.fits(shape):
            raise InvalidError(
                f"params.from_agent: that agent was trained on {parent.task.env} with other spaces;"
                " use an environment with the same observations and actions"
            )
        inherited = {name: parent.facts[name] for name in STRUCTURE}
        for name, value in inherited.items():
            own = getattr(self.params, name)
            if name in self.params.model_fields_set and own is not None and own != value:
                raise InvalidError(
                    f"params.{name}: the agent to train on from has {value}; leave the setting out"
                )
        return {name: value for name, value in inherited.items() if value is not None}

    def _check_safety(self) -> list[str]:
        teacher = plan(self.params.teacher or "none")
        check_rule(self.sample, self.params.failure, "params.failure")
        return check_interventions(self.sample, teacher.options, "params.teacher")

    def memory_bytes(self) -> int:
        return limits.memory_bytes(self.params, *self.spaces(self.shape))
