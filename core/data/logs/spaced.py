"""Logs that come with Gymnasium's spaces: Minari's, and an agent's own rollouts."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from core.common.errors import InvalidError
from core.data.logs.source import Reading, Source, Spread
from core.envs.actions import Actions
from core.envs.observations import Arrays, Observations
from core.envs.spaces import Description, choices, leaves


class SpacedSource(Source):
    def __init__(
        self, format: str, observations: Description, actions: Description, steps: Iterable[Arrays]
    ) -> None:
        if Observations(observations).images:
            raise InvalidError("a dataset cannot hold images, and these observations have some")
        Actions(actions)
        self.format, self._spaces, self._steps = format, (observations, actions), steps

    def batches(self) -> Iterator[Arrays]:
        return iter(self._steps)

    def reading(self, observations: list[Spread], actions: list[Spread]) -> Reading:
        seen, done = self._spaces
        named = _columns("observation", seen, observations), _columns("action", done, actions)
        return Reading(seen, _bounded(done, iter(actions)), *named)


def _columns(name: str, space: Description, spreads: list[Spread]) -> list[dict[str, Any]]:
    columns: list[dict[str, Any]] = []
    for path, leaf in leaves(space):
        size, binary = math.prod(leaf.get("shape", ())), leaf["type"] == "MultiBinary"
        for index, options in enumerate(choices(leaf) or [range(2 * binary)] * size):
            if leaf["type"] == "Text":
                continue
            label = ".".join(map(str, (name, *path, *[index] * (size > 1))))
            spread = spreads[len(columns)]
            if options and not (
                spread.whole and options[0] <= spread.low <= spread.high <= options[-1]
            ):
                raise InvalidError(f"{label} has values outside its space")
            columns.append({"name": label, "kind": "choice" if options else "amount"})
    return columns


def _bounded(space: Description, spreads: Iterator[Spread]) -> Description:
    """A Box with no bounds gets the log's own, which give its amounts their scale."""
    if "spaces" in space:
        parts = space["spaces"]
        if isinstance(parts, dict):
            return space | {"spaces": {key: _bounded(part, spreads) for key, part in parts.items()}}
        return space | {"spaces": [_bounded(part, spreads) for part in parts]}
    own, ends = [next(spreads) for _ in range(math.prod(space.get("shape", ())))], {}
    for end in ("low", "high") if space["type"] == "Box" else ():
        given = np.array(space[end], float)
        logged = np.reshape([getattr(spread, end) for spread in own], space["shape"])
        ends[end] = np.where(np.isnan(given), logged, given).tolist()
    return space | ends
