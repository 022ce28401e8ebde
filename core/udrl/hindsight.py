"""The paper's rule: an action is labelled with the command that it turned out to meet."""

import numpy as np
from torch import Tensor

from core.data.collector import COMMAND
from core.data.steps import concatenate, take
from core.envs.actions import MASK
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful
from core.nn.encoders import Batch
from core.nn.policy import MASK_WEIGHT, Distribution

SLACK = 0.5
"""A budget is a bound, so its label is up to this share more than what was spent."""
SUMS = {"reward": "earned", "cost": "spent"}


class ReplayBuffer(Stateful):
    """Whole episodes, end to end. Their steps have a `cost` if commands take a budget."""

    KEPT = ("steps", "lengths", "returns", "costs")

    def __init__(self) -> None:
        self.steps: Arrays = {}
        self.lengths, self.returns, self.costs = np.zeros(0, int), np.zeros(0), np.zeros(0)

    def hold(self, steps: Arrays, lengths: np.ndarray) -> None:
        sums = {SUMS[name]: steps[name].cumsum(dtype=float) for name in SUMS if name in steps}
        self.steps, self.lengths = steps | sums, lengths
        self.returns = totals(steps["reward"], lengths)
        self.costs = totals(steps["cost"], lengths) if "cost" in steps else 0 * self.returns

    def keep_best(self, steps: Arrays, lengths: np.ndarray, count: int) -> None:
        """Of these episodes and its own, the highest returns, best first."""
        steps = concatenate([steps, self.steps]) if self.steps else steps
        lengths = np.append(lengths, self.lengths)
        best = np.argsort(-totals(steps["reward"], lengths), kind="stable")[:count]
        shifts = np.repeat(lengths.cumsum()[best] - lengths[best].cumsum(), lengths[best])
        self.hold(take(steps, np.arange(len(shifts)) + shifts), lengths[best])

    def segments(self, rng: np.random.Generator, count: int, to_end: bool) -> Arrays:
        """From episodes that are all equally likely."""
        picked = rng.integers(len(self.lengths), size=count)
        ends = self.lengths.cumsum()[picked]
        first = rng.integers(ends - self.lengths[picked], ends)
        return self.labelled(rng, first, ends - 1 if to_end else rng.integers(first, ends))

    def labelled(self, rng: np.random.Generator, first: np.ndarray, last: np.ndarray) -> Arrays:
        """The `first` steps of these segments, each with the command that its segment met."""
        batch = take(self.steps, first)
        command = [self.steps["earned"][last] - batch["earned"] + batch["reward"], last + 1 - first]
        if "cost" in batch:
            spent, draws = self.steps["spent"][last] - batch["spent"] + batch["cost"], rng.random
            budgets = spent * (1 + SLACK * draws(len(first)))
            command.append(np.where(draws(len(first)) < 0.5, budgets, np.inf))
        return batch | {COMMAND: np.stack(command, 1, dtype=np.float32)}

    def ladder(self, returns: np.ndarray, few: int) -> np.ndarray:
        """Each return with the mean length of the `few` episodes nearest to it."""
        nearest = np.abs(self.returns - returns[:, None]).argsort(1, kind="stable")[:, :few]
        return np.stack([returns, self.lengths[nearest].mean(1).round()], 1)

    def frontier(self, shares: np.ndarray, few: int) -> np.ndarray:
        """For each budget that such a share of the episodes kept: what their best few did."""
        rows, by_return = [], np.argsort(-self.returns, kind="stable")
        for budget in np.quantile(self.costs, shares, method="higher"):
            best = by_return[self.costs[by_return] <= budget][:few]
            rows.append([self.returns[best].mean(), self.lengths[best].mean().round(), budget])
        return np.array(rows)


def totals(amounts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.add.reduceat(amounts, lengths.cumsum() - lengths, dtype=float)


def misfit(distribution: Distribution, batch: Batch) -> Tensor:
    loss = -distribution.log_probability(batch["action"]).mean()
    if distribution.discrete and MASK in batch:
        return loss - MASK_WEIGHT * distribution.discrete.log_allowed().mean()
    return loss
