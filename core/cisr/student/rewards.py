"""What a student learns from: scaled reward, less priced costs, plus a bonus for novelty."""

import numpy as np

from core.cisr.inputs import Table, Vectors
from core.cisr.rollout import Rollout
from core.cisr.state import Stateful
from core.cisr.student.multipliers import Multipliers
from core.cisr.student.settings import Student

LARGEST_REWARD = 10.0
"""In units of an estimated scale, which the first rare reward can dwarf."""


class Incentives(Stateful):
    KEPT = ("multipliers", "visits", "mean_square", "rollouts")

    def __init__(self, settings: Student, students: int, inputs: Table | Vectors) -> None:
        self.settings = settings
        self.table = inputs if isinstance(inputs, Table) else None
        self.multipliers = Multipliers(settings, students)
        self.visits = np.zeros((students, self.table.width if self.table else 0), np.int32)
        self.mean_square, self.rollouts = np.zeros((students, 1)), 0
        """Of the discounted return, over so many rollouts."""

    def signal(self, rollout: Rollout, allowances: np.ndarray, progress: float) -> np.ndarray:
        rewards = self._scaled_rewards(rollout)
        penalties = self.multipliers.charge(rollout, allowances, progress)
        signal = rewards - penalties + self._bonus(rollout, progress)
        if self.settings.forfeit:
            outlook = rewards.mean(1, keepdims=True) / max(1 - self.settings.discount, 1e-3)
            stopped = rollout.terminal & (rollout.failed | rollout.rescued)
            signal += np.minimum(outlook, 0) * stopped
        return signal

    def _scaled_rewards(self, rollout: Rollout) -> np.ndarray:
        if self.settings.reward_scale:
            return rollout.rewards / self.settings.reward_scale
        nothing = np.zeros_like(rollout.rewards)
        returns = rollout.advantages(rollout.rewards, nothing, nothing, self.settings.discount, 1)
        self.rollouts += 1
        squares = np.square(returns, dtype=float).mean(1, keepdims=True)
        self.mean_square += (squares - self.mean_square) / self.rollouts
        scaled = rollout.rewards / np.sqrt(np.where(self.mean_square > 0, self.mean_square, 1))
        return scaled.clip(-LARGEST_REWARD, LARGEST_REWARD).astype(np.float32)

    def _bonus(self, rollout: Rollout, progress: float) -> np.ndarray | float:
        """Without it, students settle down before they have ever seen the goal."""
        weight = self.settings.bonus * (1 - progress / self.settings.bonus_until)
        if weight <= 0 or not self.table:
            return 0.0
        firsts = self.table.width * np.arange(len(self.visits))[:, None]
        places = firsts + self.table.index(rollout.after)
        np.add.at(self.visits.reshape(-1), places.ravel(), np.int32(1))
        earned = ~(rollout.rescued | rollout.failed)
        return weight / np.sqrt(self.visits.take(places), dtype=np.float32) * earned
