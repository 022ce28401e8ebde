"""The Lagrange multipliers that price a student's failures and rescues."""

import numpy as np

from core.cisr.student.settings import Student
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful

LOG_RANGE = 5.0
"""How far a weight may fall behind the largest, so that it can still recover."""


class Multipliers(Stateful):
    """Exponentiated gradient over three weights with a fixed sum: failures, rescues and slack."""

    KEPT = ("logs", "excess", "episodes", "counts")

    def __init__(self, settings: Student, students: int) -> None:
        self.settings = settings
        self.logs = np.zeros((students, 3))
        self.excess = np.zeros((students, 3))
        self.episodes = np.zeros(students)
        self.counts = np.zeros((students, 2, settings.lanes, 1), np.float32)
        """The failures and rescues of each lane's episode so far, where costs are averaged."""

    @property
    def prices(self) -> np.ndarray:
        """[students, 2]: of a failure and of a rescue."""
        weights = np.exp(self.logs)
        return self.settings.multiplier_bound * weights[:, :2] / weights.sum(1, keepdims=True)

    def charge(self, rollout: Arrays, allowances: np.ndarray, progress: float) -> np.ndarray:
        """The penalty on each step. The costs also count towards the next update."""
        settings, episodes = self.settings, rollout["ended"].sum(1)
        costs = np.stack([rollout["failed"], rollout["rescued"]], 1).astype(np.float32)
        if settings.average_costs:
            costs = self._changes_in_average(costs, rollout["length"])
        prices, strictness = self.prices, settings.strictness(progress)
        if settings.strict_between:
            prices[:, 1] *= strictness
            allowances = allowances * (1 - strictness)
        self.excess[:, :2] += costs.sum(-1)
        self.excess[:, 1] -= allowances * (episodes if settings.average_costs else costs.shape[-1])
        self.episodes += episodes
        return (prices[..., None].astype(np.float32) * costs).sum(1)

    def _changes_in_average(self, events: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """They add up to the episode's average, so each quiet step pays back some of an event."""
        by_lane = events.reshape(*self.counts.shape[:3], -1)
        lengths = lengths.reshape(len(events), 1, *by_lane.shape[2:])
        before = self.counts + by_lane.cumsum(-1) - by_lane
        before -= np.maximum.accumulate(before * (lengths == 1), -1)
        self.counts = (before + by_lane)[..., -1:]
        changes = (by_lane - before / np.maximum(lengths - 1, 1)) / lengths
        return changes.reshape(events.shape).astype(np.float32)

    def update(self, progress: float) -> None:
        """Multiply each weight by exp(its constraint's mean excess per episode)."""
        excess = self.excess / np.maximum(self.episodes, 1)[:, None]
        if self.settings.strictness(progress) < 1:
            # Or it would have decayed to nothing by the time that it is first charged.
            excess[:, 1] = excess[:, 1].clip(0) * self.settings.strictness(progress)
        logs = self.logs + self.settings.multiplier_rate * excess
        self.logs = np.maximum(logs - logs.max(1, keepdims=True), -LOG_RANGE)
        self.excess[:], self.episodes[:] = 0, 0
