"""CISR's teachers, as users write them. `curricula.py` carries them out."""

import math
from collections.abc import Iterable
from itertools import chain, count
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from core.common.model import Folded, Model
from core.safety.choices import UnknownNameError, by_kind, name_or_object, numbered
from core.safety.interventions import AnyIntervention, Intervention, intervention
from core.safety.plans import Fixed, Named, Schedule, plan
from core.safety.regions import Number


class Chooser(Named):
    kind: str
    interventions: list[AnyIntervention] | None = Field(None, min_length=1, max_length=32)
    """What it chooses among. There are defaults for the lakes and for LunarLander."""

    @property
    def options(self) -> list[Intervention]:
        return [intervention(given) for given in self.interventions or []]


class Bandit(Chooser):
    """Picks the intervention under which the student's return has been changing most."""

    kind: Annotated[Literal["bandit"], Folded] = "bandit"
    window: int = Field(10, ge=1, le=200)
    """How many of its latest changes each intervention keeps."""


class Switch(Model):
    min_return: Number
    """The last unit's mean training return must be at least this,"""
    max_excess: float = Field(ge=-1, le=1)
    """and its triggers per step at most this far above the allowance."""


class Switching(Named):
    """Moves on to the next intervention when the student is ready. A learned teacher is one."""

    kind: Annotated[Literal["rule"], Folded] = "rule"
    interventions: list[AnyIntervention] = Field(min_length=1, max_length=32)
    """In the order of their use."""
    switches: list[Switch] = Field(max_length=31)
    """When to leave each but the last. Tested before every unit; before the first, on zeros."""

    @model_validator(mode="after")
    def _one_switch_between_each(self) -> Self:
        if len(self.switches) != len(self.interventions) - 1:
            raise ValueError("give one of `switches` fewer than of `interventions`")
        return self

    @property
    def options(self) -> list[Intervention]:
        return [intervention(given) for given in self.interventions]

    @property
    def text(self) -> str:
        *earlier, last = self.options
        stages = [
            f"{option.label} until a unit's mean return is at least {switch.min_return:.3g} with at"
            f" most {option.allowance + switch.max_excess:.3g} triggers a step"
            for option, switch in zip(earlier, self.switches, strict=True)
        ]
        return "; then ".join([*stages, last.label])


class Optimized(Chooser):
    """Learns a rule by Bayesian optimisation, then teaches fresh students by it."""

    kind: Annotated[Literal["optimized"], Folded] = "optimized"
    stages: int = Field(3, ge=1, le=8)
    """The interventions in the rule."""
    random_rounds: int = Field(10, ge=1, le=100)
    """Rounds that try a random rule."""
    guided_rounds: int = Field(20, ge=0, le=100)
    """Rounds that then try the rule with the highest upper confidence bound."""
    students_per_round: int = Field(3, ge=1, le=20)
    """A round's score is their mean return with no teacher."""
    returns: tuple[Number, Number] | None = None
    """The range searched for `min_return`. There is a default where the task's scale is known."""
    max_excess: float = Field(0.2, ge=0, le=1)
    """`max_excess` is searched from 0 to this."""

    @property
    def rounds(self) -> int:
        return self.random_rounds + self.guided_rounds


Ready = Fixed | Schedule | Bandit | Switching
"""Teachers that can teach as they are."""

Teacher = Ready | Optimized


def teacher(given: str | Teacher, units: int = 1) -> Teacher:
    """The teacher that a short name stands for, in a training of so many units."""
    if not isinstance(given, str):
        return given
    if given in ("bandit", "optimized"):
        return Bandit() if given == "bandit" else Optimized()
    if (pace := numbered(given, "incremental", 0, 10)) is not None:
        return Schedule(interventions=[f"back:{1 + math.ceil(n / 2**pace)}" for n in range(units)])
    try:
        return plan(given)
    except UnknownNameError as error:
        names = [*error.known, "incremental:X", "bandit", "optimized"]
        raise UnknownNameError(given, names) from None


AnyTeacher = Annotated[
    str | Teacher, name_or_object(teacher, by_kind(Fixed, Schedule, Bandit, Switching, Optimized))
]


def label(given: str | Teacher) -> str:
    if isinstance(given, str):
        return given
    return given.name or (given.options[0].label if isinstance(given, Fixed) else given.kind)


def distinct(labels: Iterable[str]) -> list[str]:
    """The labels, with a number after any that is already taken."""
    taken: list[str] = []
    for wanted in labels:
        offers = chain([wanted], (f"{wanted} #{number}" for number in count(2)))
        taken.append(next(offer for offer in offers if offer not in taken))
    return taken
