"""Which budgets the fast preset practises, and what it charges for a cost under each."""

import math

import numpy as np
import torch

from core.data.collector import COMMAND
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful
from core.udrl.prices import LEAST, MOST, Prices

FREE_SHARE, FRUGAL_SHARE = 0.15, 0.08
"""Of the episodes: those with no budget, and those with one of 0. They mark the useful range."""
RECENT = 16
OVERSPENT = 0.05
"""The share of episodes with a tight budget that `caution` lets overspend."""
CAUTION_SPEED = 0.2
ROOM = 3.0
"""Usual costs, beyond what it spends when it tries to spend nothing, in the least budget."""
TIGHT = 3.0
"""A tight budget is at most so many times the least that can be kept."""
AMPLE = 1.2
"""The largest budget to calibrate, in the most that was spent. Just at that, it may overshoot."""
MARGIN = 0.1
"""Of an episode's length."""
SMOOTHING = 0.02
"""How fast the sizes of a usual cost and reward follow each round's."""
PRICES_BY = 0.2
"""The share of training by which costs are charged in full. An agent that has yet to learn how to
earn would only learn to do nothing."""


class Budgets(Stateful):
    KEPT = ("free", "frugal", "lengths", "returns", "sums")

    def __init__(self, prices: Prices) -> None:
        self.prices = prices
        self.free: list[float] = []
        self.frugal: list[float] = []
        """What the latest episodes with no budget spent, and those with one of 0."""
        self.lengths: list[int] = []
        self.returns: list[float] = []
        """Of the latest with any budget."""
        self.sums = np.zeros(4)
        """Smoothed over the rounds: costs, steps with one, rewards' sizes, and steps."""

    @property
    def least(self) -> float:
        """The smallest budget that it should be able to keep."""
        unavoidable = np.quantile(self.frugal or 0, 0.9)
        return min(float(unavoidable + ROOM * self.prices.unit), self.most)

    @property
    def most(self) -> float:
        """More than this is of no use."""
        return max(*self.free, *self.frugal, self.prices.unit.item(), 0)

    def horizon(self, usual: float) -> float:
        """Spending less may well take longer."""
        return float(np.quantile(self.lengths, 0.75).round()) if self.lengths else usual

    def extend(self, command: list[float], lower: bool, rng: np.random.Generator) -> list[float]:
        """A command to practise, with a budget added."""
        (desired, horizon), draw = command, rng.random()
        if draw < (0.5 if lower else FREE_SHARE) or not self.free:
            return [desired, horizon, math.inf]
        budget = math.exp(rng.uniform(math.log(self.least / 1.5), math.log(self.most)))
        horizon = horizon if lower else self.horizon(horizon)
        return [desired, horizon, budget if draw < 1 - FRUGAL_SHARE else 0.0]

    def note(self, budget: float, spent: float, earned: float, length: int) -> None:
        """An episode at the top command."""
        if budget == math.inf:
            self.free = [*self.free[1 - RECENT :], spent]
            return
        self.lengths = [*self.lengths[1 - 2 * RECENT :], length]
        self.returns = [*self.returns[1 - 2 * RECENT :], earned]
        if budget == 0:
            self.frugal = [*self.frugal[1 - RECENT :], spent]
        elif self.least <= budget <= TIGHT * self.least:
            self.prices.caution += CAUTION_SPEED * ((spent > budget) - OVERSPENT)
            # Beyond these, even such a budget is at a bound, and a change would tell nothing.
            tight = torch.tensor([[0, length, TIGHT * self.least]])
            if self.prices.log_prices(tight) == MOST:
                self.prices.caution -= CAUTION_SPEED

    def charges(self, steps: Arrays, progress: float) -> np.ndarray:
        """What each of a round's steps pays for its cost, in reward."""
        costs, prices = steps["cost"], self.prices
        midway = steps[COMMAND] - np.outer(costs, [0, 0, 0.5]).astype(np.float32)
        weights = prices.log_prices(torch.from_numpy(midway)).exp().numpy()[:, 0] - math.exp(LEAST)
        # The costs that matter are those that it still runs into when it tries not to.
        care = weights.clip(1e-3, 1)
        found = np.stack([costs, costs > 0, abs(steps["reward"]), np.ones_like(costs)]) @ care
        self.sums += SMOOTHING * (found - self.sums)
        if self.sums[1]:
            prices.unit.fill_(self.sums[0] / self.sums[1])
        prices.margin.fill_(MARGIN * self.horizon(1))
        worth = (self.sums[2] / self.sums[3] or 1) / prices.unit.item()
        return weights * costs * float(worth) * min(progress / PRICES_BY, 1)

    def frontier(self, rungs: int) -> list[float]:
        return [0.0, *np.geomspace(self.least, AMPLE * self.most, rungs - 1).tolist()]
