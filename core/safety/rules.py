"""What counts as a failure, what as a success, and what a step costs."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from core.common.errors import EnvError
from core.common.model import Model
from core.envs.spaces import LARGEST_NUMBER
from core.safety.regions import Number, Regions


class Rule(Model):
    """Holds on a step when every part that is given holds."""

    terminated: bool | None = None
    """The environment ended the episode."""
    truncated: bool | None = None
    """The episode ran into its step limit without being ended by the environment."""
    regions: Regions | None = Field(None, min_length=1)
    """The observation lies in any one of these regions."""
    info: str | None = Field(None, min_length=1, max_length=200)
    """The step's `info` has this key, with a value that is true or above 0."""
    above: Number | None = None
    """The value in `info` must be greater than this instead."""
    below: Number | None = None
    """The value in `info` must be less than this instead."""
    reward_above: Number | None = None
    """The step's reward is greater than this."""
    reward_below: Number | None = None
    """The step's reward is less than this."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if all(value is None for _, value in self):
            raise ValueError(f"a rule needs one of: {', '.join(type(self).model_fields)}")
        if self._bounded and not self.info:
            raise ValueError("`above` and `below` bound a value in `info`; name its key too")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError("nothing is both above `above` and below `below`")
        return self

    @property
    def _bounded(self) -> bool:
        return self.above is not None or self.below is not None

    def fits(self, reward: float, terminated: bool, truncated: bool, info: dict[str, Any]) -> bool:
        """Whether all parts but `regions` hold."""
        return bool(
            (self.terminated is None or self.terminated == terminated)
            and (self.truncated is None or self.truncated == (truncated and not terminated))
            and (self.reward_above is None or reward > self.reward_above)
            and (self.reward_below is None or reward < self.reward_below)
            and (self.info is None or self._within(info.get(self.info)))
        )

    def _within(self, value: Any) -> bool:
        if value is None or not self._bounded:
            return (value or 0) > 0
        return (self.above is None or value > self.above) and (
            self.below is None or value < self.below
        )

    def size(self, info: dict[str, Any]) -> float:
        """As a cost, on a step on which it holds: an unbounded number in `info`, or else 1."""
        if not self.info or self._bounded:
            return 1.0
        size = np.asarray(info.get(self.info) or 0, float).item()
        if not 0 <= size <= LARGEST_NUMBER:
            raise EnvError(
                f"the environment gave {size} as info['{self.info}'], and a cost must be a finite"
                " number of 0 or more; mend it, or give params.cost `above` or `below`"
            )
        return size


_ENDED = Rule(terminated=True)
_SURVIVAL = (_ENDED, Rule(truncated=True))
_ARRIVAL = (None, _ENDED)
_HOLE_OR_GOAL = (Rule(terminated=True, reward_below=0.5), Rule(terminated=True, reward_above=0.5))
_CRASH_OR_FINISH = (
    Rule(terminated=True, reward_below=-50),
    Rule(terminated=True, reward_above=-50),
)

_DEFAULTS: dict[str, tuple[Rule | None, Rule | None]] = {
    **dict.fromkeys(
        ["reins/FrozenLake", "reins/FrozenSmiley", "FrozenLake", "FrozenLake8x8"], _HOLE_OR_GOAL
    ),
    **dict.fromkeys(
        ["LunarLander", "LunarLanderContinuous", "BipedalWalker", "BipedalWalkerHardcore"],
        _CRASH_OR_FINISH,
    ),
    **dict.fromkeys(["CartPole", "InvertedPendulum", "InvertedDoublePendulum"], _SURVIVAL),
    **dict.fromkeys(["Ant", "Hopper", "Humanoid", "Walker2d"], _SURVIVAL),
    **dict.fromkeys(["Acrobot", "MountainCar", "MountainCarContinuous", "Taxi"], _ARRIVAL),
    **dict.fromkeys(["CliffWalking", "CliffWalkingSlippery"], (Rule(reward_below=-50), _ENDED)),
}


def default_rules(env: str) -> tuple[Rule | None, Rule | None]:
    """The (failure, success) of an environment whose endings Reins knows."""
    return _DEFAULTS.get(env.rpartition("-v")[0], (None, None))
