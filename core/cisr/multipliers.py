"""The Lagrange multipliers that price a student's failures and rescues."""

import numpy as np

from core.cisr.rollout import Rollout
from core.cisr.settings import Student
from core.cisr.state import Stateful

LOG_RANGE = 5.0
"""How far a weight may fall behind the largest, so that it can still recover."""


class Multipliers(Stateful):
    """Exponentiated gradient over three weights with a fixed sum: failures, rescues and slack."""

    KEPT = ("logs", "excess", "episodes")

    def __init__(self, settings: Student, students: int) -> None:
        self.settings = settings
        self.logs = np.zeros((students, 3))
        self.excess = np.zeros((students, 3))
        self.episodes = np.zeros(students)

    @property
    def prices(self) -> np.ndarray:
        """[students, 2]: of a failure and of a rescue."""
        weights = np.exp(self.logs)
        return self.settings.multiplier_bound * weights[:, :2] / weights.sum(1, keepdims=True)

    def penalties(self, rollout: Rollout) -> np.ndarray:
        failure, rescue = self.prices.T[..., None].astype(np.float32)
        return failure * self._costs(rollout, rollout.failed) + rescue * self._costs(
            rollout, rollout.rescued
        )

    def observe(self, rollout: Rollout, allowances: np.ndarray) -> None:
        episodes = rollout.ended.sum(1)
        allowed = allowances * (episodes if self.settings.average_costs else rollout.ended.shape[1])
        self.excess[:, 0] += self._costs(rollout, rollout.failed).sum(1)
        self.excess[:, 1] += self._costs(rollout, rollout.rescued).sum(1) - allowed
        self.episodes += episodes

    def update(self) -> None:
        """Multiply each weight by exp(its constraint's mean excess per episode)."""
        excess = self.excess / np.maximum(self.episodes, 1)[:, None]
        logs = self.logs + self.settings.multiplier_rate * excess
        self.logs = np.maximum(logs - logs.max(1, keepdims=True), -LOG_RANGE)
        self.excess[:], self.episodes[:] = 0, 0

    def _costs(self, rollout: Rollout, events: np.ndarray) -> np.ndarray:
        return events / rollout.ages if self.settings.average_costs else events
