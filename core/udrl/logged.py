"""A log's episodes: the commands that they suggest, and their steps under those."""

import numpy as np

from core.data.collector import COMMAND
from core.data.steps import take
from core.envs.observations import Arrays
from core.udrl.hindsight import SLACK, ReplayBuffer

HELD_OUT_SHARE = 0.1
TRUSTED = 0.1, 0.9
"""The quantiles of the returns between which commands are in range. Beyond them lies luck."""
LEAST_KEPT = 0.25
"""A budget is in range if this share of the episodes kept to it."""
BEST_SHARE = 0.05
"""The best command is the mean of this share of the episodes."""
ABOVE = 0.3
"""It is shown up to so many standard deviations of the returns higher."""
FAVOUR = 10.0
"""Its steps are e to this power times likelier to be from the best episode than from the worst."""


class LoggedEpisodes:
    """The `buffer`'s steps also say whether each `ended` its episode, and was `final`."""

    def __init__(self, buffer: ReplayBuffer, rng: np.random.Generator) -> None:
        self.buffer, lengths, self.ends = buffer, buffer.lengths, buffer.lengths.cumsum()
        self.few, ranking = (
            max(round(BEST_SHARE * len(lengths)), 1),
            buffer.returns.argsort(kind="stable"),
        )
        best = ranking[-self.few :]
        self.best = [float(buffer.returns[best].mean()), float(np.median(lengths[best]).round())]
        self.ample = float(np.quantile(buffer.costs[best], 0.9) * (1 + SLACK))
        """A budget that leaves room for the best."""
        held_out = rng.permutation(len(lengths)) < max(HELD_OUT_SHARE * len(lengths), 1)
        favour = np.exp(FAVOUR * ranking.argsort() / len(lengths))
        shares = {"any": ~held_out, "favoured": favour * ~held_out, "held out": held_out}
        self._chances = {kind: (share * lengths).cumsum() for kind, share in shares.items()}

    def draw(self, rng: np.random.Generator, kind: str, count: int) -> np.ndarray:
        """Rows of `any` episode that is learned from, of the `favoured`, or of the `held out`."""
        chances = self._chances[kind]
        episodes = chances.searchsorted(chances[-1] * rng.random(count), "right")
        return self.ends[episodes] - 1 - rng.integers(self.buffer.lengths[episodes])

    def in_hindsight(self, rng: np.random.Generator, rows: np.ndarray) -> Arrays:
        return self.buffer.labelled(rng, rows, self.ends[self.ends.searchsorted(rows, "right")] - 1)

    def at_best(self, rng: np.random.Generator, rows: np.ndarray) -> Arrays:
        """These steps, with what their episodes had left of the best command or a higher one."""
        buffer, episodes, (desired, horizon) = (
            self.buffer,
            self.ends.searchsorted(rows, "right"),
            self.best,
        )
        batch, ends = take(buffer.steps, rows), self.ends[episodes]
        to_come = buffer.steps["earned"][ends - 1] - batch["earned"] + batch["reward"]
        above = ABOVE * buffer.returns.std() * rng.random(len(rows))
        horizons = (horizon - buffer.lengths[episodes] + ends - rows).clip(1)
        command = [desired + above - buffer.returns[episodes] + to_come, horizons]
        if "cost" in batch:
            ample = self.ample * horizons / horizon / rng.random(len(rows)).clip(1e-3)
            command.append(np.where(rng.random(len(rows)) < 0.5, ample, np.inf))
        return batch | {COMMAND: np.stack(command, 1, dtype=np.float32)}

    def ladder(self, rungs: int) -> np.ndarray:
        """Returns that many episodes earned, and then the best."""
        returns = np.unique(np.quantile(self.buffer.returns, np.linspace(*TRUSTED, rungs - 1)))
        return np.vstack([self.buffer.ladder(returns[returns < self.best[0]], self.few), self.best])

    def frontier(self, rungs: int) -> np.ndarray:
        """Under a tight budget, what a good share of the episodes that kept to it earned."""
        rows = self.buffer.frontier(np.linspace(LEAST_KEPT, 1, rungs), 3 * self.few)
        loose = [[*self.best, budget] for budget in (self.ample, max(self.ample, *rows[:, 2]))]
        return np.vstack([rows[rows[:, 2] < self.ample], loose])

    def remaining_range(self) -> list[list[float]]:
        """The least and the most that is left of a command, part-way through the episodes."""
        buffer, firsts = self.buffer, self.ends - self.buffer.lengths
        before, after = (
            buffer.steps["earned"] - buffer.steps["reward"],
            buffer.steps["earned"][self.ends - 1],
        )
        least = after - np.maximum.reduceat(before, firsts)
        most = after - np.minimum.reduceat(before, firsts) + (self.best[0] - buffer.returns).clip(0)
        return [[float(least.min()), 1], [float(most.max()), int(buffer.lengths.max())]]
