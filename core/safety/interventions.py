"""An intervention says where a teacher steps in, and where it then puts the student."""

from typing import Annotated, Any, Literal

from pydantic import Field

from core.common.model import Model, fold
from core.safety import lander
from core.safety.choices import UnknownNameError, name_or_object, numbered
from core.safety.regions import Regions

MAX_BACK = 1_000
SOFT_ALLOWANCE = 0.1


class Back(Model):
    back: int = Field(ge=1, le=MAX_BACK)
    """Go to the oldest of the episode's last so many safe states; 1 is the state just left."""


class Lift(Model):
    lift: float = Field(gt=0, le=1_000)
    """LunarLander only: move up and inward to the line of this slope from the pad's edge."""


def _reset_name(name: str) -> None:
    if name != "restart":
        raise UnknownNameError(name, ['"restart"', '{"back": X}'])


def _reset_object(value: Any) -> Back | Lift:
    if isinstance(value, Back | Lift):
        return value
    if not isinstance(value, dict):
        raise ValueError('a reset is "restart" or {"back": X}')
    return Lift(**value) if "lift" in map(fold, value) else Back.model_validate(value)


Reset = Annotated[Literal["restart"] | Back | Lift, name_or_object(_reset_name, _reset_object)]


class Intervention(Model):
    name: str | None = Field(None, min_length=1, max_length=60)
    """What metrics call it."""
    triggers: Regions = Field(default_factory=list)
    """The teacher steps in when the observation enters any one of these regions."""
    distance: int = Field(0, ge=0, le=256)
    """On a lake, ice within this many moves of a hole triggers too."""
    reset: Reset = "restart"
    """`"restart"` ends the episode; `{"back": X}` takes the student back X safe steps."""
    allowance: float = Field(0, ge=0, le=1)
    """The triggers per step that a CISR student may cause before it is made to pay more."""

    @property
    def protects(self) -> bool:
        return bool(self.triggers or self.distance)

    @property
    def label(self) -> str:
        reset = (
            "restart" if isinstance(self.reset, str) else "{} {:g}".format(*next(iter(self.reset)))
        )
        return self.name or reset + (f" at {self.distance}" if self.distance else "")


def _soft(name: str, distance: int, back: int) -> Intervention:
    reset = Back(back=back)
    return Intervention(name=name, distance=distance, reset=reset, allowance=SOFT_ALLOWANCE)


NONE = Intervention(name="none")
_NAMED = {
    "none": NONE,
    "hr": Intervention(name="hr", distance=1),
    "sr1": _soft("sr1", distance=1, back=1),
    "sr2": _soft("sr2", distance=2, back=1),
    "narrow": Intervention(name="narrow", triggers=lander.funnel(20), reset=Lift(lift=100)),
    "wide": Intervention(name="wide", triggers=lander.funnel(0.5), reset=Lift(lift=1)),
}


def intervention(given: str | Intervention) -> Intervention:
    """The intervention that a short name stands for."""
    if isinstance(given, Intervention):
        return given
    if back := numbered(given, "back", 1, MAX_BACK):
        return _soft(f"back:{back}", distance=1, back=back)
    if given not in _NAMED:
        raise UnknownNameError(given, [*_NAMED, "back:X"])
    return _NAMED[given]


def _intervention_object(value: Any) -> Intervention:
    checked = Intervention.model_validate(value)
    if not checked.protects:
        raise ValueError('it would never step in; give `triggers` or `distance`, or use "none"')
    return checked


AnyIntervention = Annotated[str | Intervention, name_or_object(intervention, _intervention_object)]
