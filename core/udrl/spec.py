"""What a UDRL job says, and the checks that it passes at submission."""

from collections.abc import Iterator
from contextlib import contextmanager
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
from core.udrl import limits, presets, translation
from core.udrl.params import STRUCTURE, UdrlParams


@contextmanager
def _blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except InvalidError as error:
        raise InvalidError(f"{subject}: {error}") from None


class UdrlJob(JobSpec):
    """Upside-Down RL: trains an agent that takes a desired return and horizon as its command."""

    algorithm: Annotated[Literal["udrl"], Folded]
    params: UdrlParams = Field(default_factory=UdrlParams)

    @property
    def parent_id(self) -> str | None:
        return self.params.from_agent

    def settle(self, parent: Agent | None) -> tuple[Self, list[str]]:
        shape, env = self.shape, self.task.env
        given = {name: value for name, value in self.params if value is not None}
        if parent:
            given |= self._inherit(parent, shape)
        if (preset := given["preset"]) == "log":
            raise InvalidError("params.preset: `log` needs a `dataset`; give one, or remove it")
        if foreign := sorted(given.keys() & presets.only_in_other(preset)):
            raise InvalidError(
                f"params.{foreign[0]}: the {preset} preset has no such setting;"
                " remove it or choose the other preset"
            )
        filled = {"failure": default_rules(env)[0]} | presets.filled(given, env, shape)
        for name, needed in self._idle_settings(shape).items():
            if name in given:
                raise InvalidError(f"params.{name}: it has no effect without {needed}; remove it")
            filled.pop(name, None)
        job = self.model_copy(update={"params": self.params.model_copy(update=filled)})
        limits.memory_bytes(job.params, *job.spaces(shape))
        return job, job._check_safety()

    def settle_on(self, log: dict[str, Any]) -> Self:
        params, defaults = self.params, presets.LogSettings()
        taken = (*presets.FOR_A_LOG, *presets.FOR_ITS_SIMULATOR * bool(self.env))
        given = {name: value for name, value in params if value is not None and value is not False}
        if "preset" in params.model_fields_set and params.preset != "log":
            raise InvalidError("params.preset: a dataset has a learner of its own; remove it")
        for name in sorted(given.keys() - {*taken, "preset"}):
            cause = (
                "needs an `env`"
                if name in presets.FOR_ITS_SIMULATOR
                else "has no effect on a dataset"
            )
            raise InvalidError(f"params.{name}: it {cause}; remove it")
        if log["episodes"] < 2:
            raise InvalidError("dataset: it has one episode, and learning takes at least two")
        if params.cost and not log["costs"]:
            raise InvalidError("params.cost: the dataset has no costs to learn budgets from")
        filled = {name: getattr(defaults, name, None) for name in taken}
        filled |= {"failure": default_rules(self.task.env)[0]} | given | {"preset": "log"}
        job = self.model_copy(update={"params": params.model_copy(update=filled)})
        if self.env:
            with _blaming("env: it does not fit the dataset"):
                translation.check_observations(
                    log["columns"]["observations"], Observations(self.shape.observations)
                )
                translation.output_map(Actions(log["action_space"]), Actions(self.shape.actions))
            job._check_safety()
        job.memory_bytes(log)
        return job

    def logged_observations(self, log: dict[str, Any]) -> Observations:
        """The environment's, if there is one. A plain list of numbers keeps the table's names."""
        own = log["observation_space"]
        if not self.env:
            return Observations(own)
        theirs = self.shape.observations
        named = "names" in own and len(theirs.get("shape", ())) == 1
        return Observations(theirs | {"names": own["names"]} if named else theirs)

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
        if parent.facts["preset"] == "log":
            self._check_imitable(parent, shape)
            return {}
        if parent.facts.get("budgeted") and not self.params.cost:
            raise InvalidError(
                "params.cost: the agent to train on from takes budgets; give its cost"
            )
        if (
            parent.facts["preset"] == "classic"
            and self.params.cost
            and not parent.facts.get("budgeted")
        ):
            raise InvalidError(
                "params.cost: a classic agent cannot be taught budgets later; remove it"
            )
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

    def _check_imitable(self, parent: Agent, shape: Shape) -> None:
        if self.params.preset != "fast":
            raise InvalidError("params.preset: only `fast` can train on from a dataset's agent")
        (observations, actions), own = self.spaces(shape), parent.observations
        with _blaming("params.from_agent: its log does not fit the environment"):
            translation.check_observations(parent.facts["columns"], observations)
            translation.output_map(parent.actions, actions)
            choices = [
                set(zip(o.discrete, o.starts, o.counts, strict=True)) for o in (own, observations)
            ]
            if not choices[0] <= choices[1]:
                raise InvalidError(
                    "their observations differ in kind; train on the dataset again with this `env`"
                )

    def _check_safety(self) -> list[str]:
        teacher = plan(self.params.teacher or "none")
        check_rule(self.sample, self.params.failure, "params.failure")
        check_rule(self.sample, self.params.cost, "params.cost")
        return check_interventions(self.sample, teacher.options, "params.teacher")

    def memory_bytes(self, log: dict[str, Any] | None = None) -> int:
        if log:
            spaces = self.logged_observations(log), Actions(log["action_space"])
            return limits.memory_bytes(self.params, *spaces, log["steps"])
        return limits.memory_bytes(self.params, *self.spaces(self.shape))
