"""The Lagrange multiplier that holds a student's mean cost under `cost_limit`."""

import numpy as np

from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful

AIM = 0.7
"""Of the limit. A student that aimed at all of it would be over it in every other test."""
SMOOTHING = 0.05
LONG_JOB = 1_000
"""Rollouts. In a job of fewer, the price and the means follow faster, in proportion."""
SPEED, DAMPING = 0.015, 0.5
"""How far the log price follows the log of the excess: for good with each rollout, and at once.
The second keeps it from swinging (Stooke et al., 2020)."""
LEAST, MOST = -5.0, 5.0
"""Log prices. At 0, a usual cost is as large as a usual reward."""
PRICES_BY = 0.1
"""The share of training by which costs are charged in full."""


class CostLimit(Stateful):
    KEPT = ("logs", "means", "episodes", "progress")

    def __init__(self, limit: float, students: int) -> None:
        self.limit = limit
        self.logs = np.full(students, -1.0)
        self.means = np.zeros((4, students))
        """Of recent steps: the cost, whether there was one, the reward's size, and 1."""
        self.episodes = np.zeros((2, students))
        """Of recent episodes, smoothed: their summed lengths, and their count."""
        self.progress = 0.0

    def charge(self, rollout: Arrays, rewards: np.ndarray, progress: float) -> np.ndarray:
        """The penalty on each step, in the units of these `rewards`."""
        costs, ended, lengths = rollout["cost"], rollout["ended"], rollout["length"]
        found = [each.mean(1) for each in (costs, costs > 0, abs(rewards), np.ones_like(costs))]
        haste, self.progress = max(LONG_JOB * (progress - self.progress), 1), progress
        smoothing = min(haste * SMOOTHING, 0.5)
        self.means += smoothing * (found - self.means)
        fading = (1 - smoothing) ** ended.sum(1)
        self.episodes = self.episodes * fading + [(lengths * ended).sum(1), ended.sum(1)]
        cost, costly, reward, steps = self.means
        # From the cost a step, since long episodes would tell of their totals too late.
        total, count = self.episodes
        length = np.where(count > 0, total / count.clip(1e-9), lengths.max(1))
        unit = np.where(costly > 0, cost / costly.clip(1e-300), 1)
        floor = 0.05 * unit  # keeps the ratio finite, under a limit of 0 too
        ratio = (cost / steps * length + floor / 2) / (AIM * self.limit + floor)
        excess = np.log(ratio).clip(-1, 2)
        self.logs = (self.logs + min(haste * SPEED, 0.3) * excess).clip(LEAST, MOST)
        worth = np.where(reward > 0, reward / steps, 1) / unit * min(progress / PRICES_BY, 1)
        prices = np.exp(self.logs + DAMPING * excess) * worth
        return (prices[:, None] * costs).astype(np.float32)
