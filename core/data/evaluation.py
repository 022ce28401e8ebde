"""Episodes that are scored. Each one that begins is played to its end, so none is favoured."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from core.data.collector import Collector, Start
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful
from core.nn.policy import Policy

Episode = dict[str, Any]
"""The fields of its `Start`, with its `return`, `length`, `cost`, `failures` and `success`."""


class Evaluation(Stateful):
    """Each member of a cohort plays its own list of episodes, in its share of the lanes."""

    KEPT = ("collector", "planned", "episodes", "places", "steps", "failures")

    def __init__(self, collector: Collector, members: int = 1) -> None:
        self.collector, self._share = collector, collector.lanes // members
        self.planned: list[list[Sequence[Any]]] = [[] for _ in range(members)]
        self.episodes: list[list[Episode]] = [[] for _ in range(members)]
        """Those of each member's that have begun, in the order asked."""
        self.places = [0] * collector.lanes
        self.steps, self.failures = 0, np.zeros(members, int)
        """Over all plans so far."""

    def plan(self, *starts: Sequence[Start]) -> None:
        self.planned, self.episodes = [list(own) for own in starts], [[] for _ in starts]

    @property
    def _waiting(self) -> bool:
        return sum(map(len, self.episodes)) < sum(map(len, self.planned))

    @property
    def done(self) -> bool:
        return not (self.collector.playing.any() or self._waiting)

    def step(self, policy: Policy, room: float = math.inf, longest: int = 0) -> Arrays:
        """Begin only episodes that fit in `room` steps, if each takes the `longest`.

        Gives the collector's steps, with the place of each one's `episode` in its plan.
        """
        collector, habits = self.collector, self.collector.setup.habits
        if self._waiting:
            self._begin(room, longest)
        if not collector.playing.any():
            self.planned = [
                own[: len(e)] for own, e in zip(self.planned, self.episodes, strict=True)
            ]
            return {}
        was_endless, steps = habits.endless, collector.step(policy, lockstep=False)
        self.steps += len(steps["lane"])
        np.add.at(self.failures, steps["lane"][steps["failed"]] // self._share, 1)
        for row in steps["ended"].nonzero()[0]:
            lane = steps["lane"][row]
            self.episodes[lane // self._share][self.places[lane]] |= {
                "return": float(steps["return"][row]),
                "length": int(steps["length"][row]),
                "cost": float(steps["spent"][row]),
                "failures": int(collector.failures[lane]),
                "success": bool(steps["succeeded"][row]),
            }
        if habits.endless and not was_endless:
            collector.playing[:] = False
            self.episodes = [[] for _ in self.episodes]  # all again, under the limit
        return steps | {"episode": np.take(self.places, steps["lane"])}

    def _begin(self, room: float, longest: int) -> None:
        collector, starts = self.collector, {}
        room -= (longest - collector.lengths[collector.playing]).clip(0).sum()
        for lane in collector.idle:
            planned, begun = self.planned[lane // self._share], self.episodes[lane // self._share]
            if len(begun) < len(planned) and (room := room - longest) >= 0:
                starts[lane], self.places[lane] = Start(*planned[len(begun)]), len(begun)
                begun.append(starts[lane]._asdict())
        collector.start(starts)


def column(episodes: Sequence[Episode], name: str) -> np.ndarray:
    return np.array([episode[name] for episode in episodes], float)
