"""Parts of the observation space, bounded by linear conditions."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from core.common.model import Model
from core.envs.observations import MAX_CHOICES, Observations
from core.envs.spaces import LARGEST_NUMBER

Number = Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Listed = Annotated[list[Number], Field(min_length=1, max_length=MAX_CHOICES)]
Named = Annotated[dict[Name, Number], Field(min_length=1, max_length=64)]


class Condition(Model):
    """Holds when one number of the observation, or a weighted sum, is strictly within bounds."""

    observation: Name | Annotated[int, Field(ge=0)] | None = None
    """The number to watch: a Dict's key, an index, or a dotted path such as `clock.1`."""
    weights: Listed | Named | None = None
    """For a sum: an object of such names and their weights, or a list with a weight for each
    number of the flattened observation, in which a Discrete value is one-hot."""
    above: Number | None = None
    """The sum must be greater than this."""
    below: Number | None = None
    """The sum must be less than this."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if (self.observation is None) == (self.weights is None):
            raise ValueError("a condition needs either `observation` or `weights`")
        if self.above is None and self.below is None:
            raise ValueError("a condition needs a bound; give `above`, `below` or both")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise ValueError(
                "nothing is both above `above` and below `below`; for either side, give two regions"
            )
        return self

    def flat_weights(self, observations: Observations) -> np.ndarray:
        """One for each number of the flattened observation. Raises ValueError."""
        if isinstance(self.weights, list):
            if len(self.weights) != observations.width:
                raise ValueError(
                    f"there are {len(self.weights)}, but the flattened observation has"
                    f" {observations.width} numbers; give one weight for each"
                )
            return np.array(self.weights)
        named = self.weights or {str(self.observation): 1.0}
        return np.sum(
            [w * observations.weights(observations.place(n)) for n, w in named.items()], 0
        )


Region = Annotated[list[Condition], Field(min_length=1, max_length=64)]
"""Conditions that all hold."""

Regions = Annotated[list[Region], Field(max_length=64)]
"""Any one of them is enough."""


class Zone:
    """A union of regions, laid out so that one product tests every condition."""

    def __init__(self, regions: Sequence[Region], observations: Observations) -> None:
        rows: list[np.ndarray] = []
        bounds: list[float] = []
        self._masks = []
        for region in regions:
            first = len(rows)
            for condition in region:
                for sign, bound in ((1, condition.above), (-1, condition.below)):
                    if bound is not None:
                        rows.append(sign * condition.flat_weights(observations))
                        bounds.append(sign * bound)
            self._masks.append(sum(256**row for row in range(first, len(rows))))
        self._weights, self._bounds = np.array(rows), np.array(bounds)
        self._observations = observations

    def contains(self, observation: Any) -> bool:
        features = self._observations.flatten(self._observations.vector(observation))
        return bool(self._masks) and self._any_region(self._weights.dot(features))

    def contains_choice(self, index: int) -> bool:
        """As `contains`, for the one-hot features of a Discrete observation."""
        return bool(self._masks) and self._any_region(self._weights[:, index])

    def _any_region(self, sums: np.ndarray) -> bool:
        # This runs at every step, and integer masks cost a fraction of NumPy's reductions.
        holding = int.from_bytes((sums > self._bounds).tobytes(), "little")
        return any(holding & mask == mask for mask in self._masks)
