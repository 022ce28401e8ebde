"""Episodes that are scored. Each one that begins is played to its end, so none is favoured."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from core.data.collector import Collector, Start
from core.jobs.checkpoints import Stateful
from core.nn.policy import Policy

Episode = dict[str, Any]
"""The fields of its `Start`, with its `return`, `length`, `failures` and `success`."""


class Evaluation(Stateful):
    """Each member of a cohort plays its own list of episodes, in its share of the lanes."""

    KEPT = ("collector", "waiting", "episodes", "places", "steps", "failures")

    def __init__(self, collector: Collector, members: int = 1) -> None:
        self.collector, self._share = collector, collector.lanes // members
        self.waiting: list[list[Sequence[Any]]] = [[] for _ in range(members)]
        self.episodes: list[list[Episode]] = [[] for _ in range(members)]
        """Each member's, in the order asked."""
        self.places = [0] * collector.lanes
        self.steps = self.failures = 0
        """Over all plans so far."""

    def plan(self, *starts: Sequence[Start]) -> None:
        self.waiting = [list(reversed(own)) for own in starts]
        self.episodes = [[] for _ in starts]

    @property
    def done(self) -> bool:
        return not (any(self.waiting) or self.collector.playing.any())

    def step(self, policy: Policy, room: float = math.inf, longest: int = 0) -> None:
        """Begin only episodes that are sure to fit in `room` steps, if none is over `longest`."""
        collector, starts = self.collector, {}
        if any(self.waiting):
            room -= (longest - collector.lengths[collector.playing]).sum()
            for lane in collector.idle:
                member = lane // self._share
                if self.waiting[member] and (room := room - longest) >= 0:
                    starts[lane] = Start(*self.waiting[member].pop())
                    self.places[lane] = len(self.episodes[member])
                    self.episodes[member].append(starts[lane]._asdict())
            collector.start(starts)
        if not collector.playing.any():
            self.waiting = [[] for _ in self.waiting]
            return
        steps = collector.step(policy)
        self.steps += len(steps["lane"])
        self.failures += int(np.count_nonzero(steps["failed"]))
        for row in steps["ended"].nonzero()[0]:
            lane = steps["lane"][row]
            self.episodes[lane // self._share][self.places[lane]] |= {
                "return": float(steps["return"][row]),
                "length": int(steps["length"][row]),
                "failures": int(collector.failures[lane]),
                "success": bool(steps["succeeded"][row]),
            }


def column(episodes: Sequence[Episode], name: str) -> np.ndarray:
    return np.array([episode[name] for episode in episodes], float)
