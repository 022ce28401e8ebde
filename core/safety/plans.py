"""Teachers that follow a plan laid down in advance, whatever the student does."""

from bisect import bisect_right
from itertools import accumulate
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from core.common.model import Folded, Model
from core.safety.choices import UnknownNameError, by_kind, name_or_object
from core.safety.interventions import AnyIntervention, Intervention, intervention


class Named(Model):
    name: str | None = Field(None, min_length=1, max_length=60)
    """What metrics and results call this teacher."""


class Fixed(Named):
    """The same intervention throughout."""

    kind: Annotated[Literal["fixed"], Folded] = "fixed"
    intervention: AnyIntervention
    """A short name such as `back:6`, or an object."""

    @property
    def options(self) -> list[Intervention]:
        return [intervention(self.intervention)]

    def stage(self, progress: float) -> int:
        return 0


class Schedule(Named):
    """Interventions one after another."""

    kind: Annotated[Literal["schedule"], Folded] = "schedule"
    interventions: list[AnyIntervention] = Field(min_length=1, max_length=200)
    """In the order of their use."""
    shares: list[Annotated[float, Field(gt=0, le=1e12)]] | None = None
    """How long each lasts, in proportion to the others. By default all last equally long."""

    @model_validator(mode="after")
    def _one_share_each(self) -> Self:
        if self.shares is not None and len(self.shares) != len(self.interventions):
            raise ValueError("give one of `shares` for each of `interventions`")
        return self

    @property
    def options(self) -> list[Intervention]:
        return [intervention(given) for given in self.interventions]

    def stage(self, progress: float) -> int:
        """Which of `options` is in force once this share of the training is done."""
        *ends, total = accumulate(self.shares or [1.0] * len(self.interventions))
        return bisect_right(ends, progress * total)


def plan(given: str | Fixed | Schedule) -> Fixed | Schedule:
    """The teacher that a short name stands for."""
    if not isinstance(given, str):
        return given
    if given == "narrow-wide":
        return Schedule(interventions=["narrow", "wide"])
    try:
        intervention(given)
    except UnknownNameError as error:
        raise UnknownNameError(given, [*error.known, "narrow-wide"]) from None
    return Fixed(intervention=given)


AnyPlan = Annotated[str | Fixed | Schedule, name_or_object(plan, by_kind(Fixed, Schedule))]
