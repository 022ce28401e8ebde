"""What a student learns from: scaled reward, less priced costs, plus a bonus for novelty."""

import numpy as np

from core.cisr.student.limit import CostLimit
from core.cisr.student.multipliers import Multipliers
from core.cisr.student.settings import Student
from core.envs.observations import VECTOR, Arrays, Observations
from core.jobs.checkpoints import Stateful
from core.nn.advantages import advantages

LARGEST_REWARD = 10.0
"""In units of an estimated scale, which the first rare reward can dwarf."""


class Rewards(Stateful):
    KEPT = ("multipliers", "limit", "visits", "mean_square", "rollouts")

    def __init__(
        self, settings: Student, students: int, observations: Observations, limit: float | None
    ) -> None:
        self.settings, self.observations = settings, observations
        self.multipliers = Multipliers(settings, students)
        self.limit = None if limit is None else CostLimit(limit, students)
        self.visits = np.zeros((students, observations.states), np.int32)
        self.mean_square, self.rollouts = np.zeros((students, 1)), 0
        """Of the discounted return, over so many rollouts."""

    def shape(
        self, rollout: Arrays, following: Arrays, allowances: np.ndarray, progress: float
    ) -> np.ndarray:
        rewards = self._scaled(rollout)
        penalties = self.multipliers.charge(rollout, allowances, progress)
        if self.limit:
            penalties += self.limit.charge(rollout, rewards, progress)
        shaped = rewards - penalties + self._bonus(rollout, following, progress)
        if self.settings.forfeit:
            outlook = rewards.mean(1, keepdims=True) / max(1 - self.settings.discount, 1e-3)
            shaped += np.minimum(outlook, 0) * (rollout["terminated"] & rollout["failed"])
        return shaped

    def _scaled(self, rollout: Arrays) -> np.ndarray:
        rewards = rollout["reward"].astype(np.float32)
        if self.settings.reward_scale:
            return rewards / self.settings.reward_scale
        by_lane = rewards.reshape(len(rewards) * self.settings.lanes, -1)
        ended, nothing = rollout["ended"].reshape(by_lane.shape), np.zeros_like(by_lane)
        last, discount = nothing[:, 0].copy(), self.settings.discount
        returns = advantages(by_lane, nothing, last, ended, ended, discount, 1.0)
        self.rollouts += 1
        squares = np.square(returns.reshape(rewards.shape), dtype=float).mean(1, keepdims=True)
        self.mean_square += (squares - self.mean_square) / self.rollouts
        scaled = rewards / np.sqrt(np.where(self.mean_square > 0, self.mean_square, 1))
        return scaled.clip(-LARGEST_REWARD, LARGEST_REWARD).astype(np.float32)

    def _bonus(self, rollout: Arrays, following: Arrays, progress: float) -> np.ndarray | float:
        """Without it, students settle down before they have ever seen the goal."""
        weight = self.settings.bonus * (1 - progress / self.settings.bonus_until)
        students, states = self.visits.shape
        if weight <= 0 or not states:
            return 0.0
        before = rollout[VECTOR].reshape(students, self.settings.lanes, -1)
        reached = np.concatenate([before[..., 1:], following[VECTOR]], -1).reshape(students, -1)
        places = reached.astype(int) + states * np.arange(students)[:, None]
        places -= self.observations.starts
        np.add.at(self.visits.reshape(-1), places[~rollout["ended"]], np.int32(1))
        earned = ~(rollout["rescued"] | rollout["failed"] | rollout["ended"])
        return weight / np.sqrt(self.visits.take(places).clip(1), dtype=np.float32) * earned
