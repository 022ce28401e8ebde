"""The `params` of a CISR job."""

from typing import Self

from pydantic import Field, model_validator

from core.cisr.student.settings import Student
from core.cisr.teacher.kinds import AnyTeacher
from core.common.model import Model
from core.safety.rules import Rule


class CisrParams(Model):
    teachers: list[AnyTeacher] | None = Field(None, min_length=1, max_length=64)
    """Each trains students of its own. By default, the best all-round one for the environment."""
    students: int = Field(10, ge=1, le=1_000)
    """How many students each teacher trains."""
    units: int = Field(11, ge=1, le=200)
    """The teacher picks an intervention before each unit, and students are tested after it."""
    steps_per_unit: int = Field(9_600, ge=1, le=10**8)
    """Each student's steps in a unit, rounded down to a multiple of `student.lanes`."""
    student: Student = Field(default_factory=Student)
    """The student's hyperparameters."""
    failure: Rule | None = None
    """What counts as a failure, on any step. Most built-in environments have a default."""
    success: Rule | None = None
    """What must hold on the last step of an episode with no failure for it to be a success."""
    cost: Rule | None = None
    """What a step costs. Results then report it, in training and in tests."""
    cost_limit: float | None = Field(None, ge=0, le=1e18)
    """The mean cost that an episode may have."""
    test_episodes: int = Field(100, ge=1, le=100_000)
    """Sampled episodes in each student's final test. Tests on a lake are exact, and need none."""
    curve_episodes: int = Field(8, ge=0, le=100_000)
    """Sampled episodes in the test after each earlier unit. Tests run with no teacher."""

    @model_validator(mode="after")
    def _limit_has_a_cost(self) -> Self:
        if self.cost_limit is not None and not self.cost:
            raise ValueError("`cost_limit` needs `cost`, which says what a step costs")
        return self

    @property
    def unit_steps(self) -> int:
        return self.steps_per_unit - self.steps_per_unit % self.student.lanes
