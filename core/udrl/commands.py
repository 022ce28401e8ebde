"""Which commands the fast preset practises, judged from what its episodes achieved."""

import numpy as np

from core.episodes import Episodes
from core.snapshot import Snapshot

REMEMBERED = 400
RECENT = 32
NEIGHBOURS = 8
DEPTH = 4
HORIZON_JITTER = 0.25
LONG_SHOTS = 0.2
"""The share of commands with much more time than usual, in case that is what a return needs."""
THRIFT = 0.4
"""How strongly short episodes are preferred; at 1, all returns would get equally many steps."""


class Repertoire:
    """The latest episodes in brief, and the range of returns that is worth asking for."""

    def __init__(self, episode_limit: int) -> None:
        self.episode_limit = episode_limit
        self.history = np.zeros((0, 4))
        """Newest first: desired return, return, length, and 1 if the command was the top one."""
        self.untrained = self.highest = self.worst = 0.0

    def add(self, episodes: Episodes) -> None:
        returns, desired = episodes.returns, episodes.steps["command"][episodes.starts, 0]
        if not len(self.history):
            self.untrained = self.highest = self.worst = float(returns.mean())
        self.highest = max(self.highest, float(returns.max()))
        self.worst = min(self.worst, float(returns.min()))
        rows = np.column_stack([desired, returns, episodes.lengths, episodes.each["at_top"]])
        self.history = np.vstack([rows, self.history])[:REMEMBERED]

    def _recent(self) -> np.ndarray:
        """The returns and the lengths of the latest episodes at the top command."""
        return self.history[self.history[:, 3] > 0][:RECENT, 1:3].T

    @property
    def lowest(self) -> float:
        """What random actions earn, unless that is far below anything of interest."""
        if self.highest > 0:
            return max(self.untrained, -0.1 * self.highest)
        reach = DEPTH * max(-self.highest, 2 * float(self._recent()[0].std()))
        return max(self.untrained, self.highest - reach) if reach else self.untrained

    @property
    def stuck(self) -> float:
        """The share of recent episodes that tie for the worst return."""
        return float((self._recent()[0] == self.worst).mean())

    @property
    def mastered(self) -> bool:
        """Whether recent episodes all earn the most there seems to be, by lasting to the limit."""
        returns, lengths = self._recent()
        perfect = (returns == self.highest) & (lengths == self.episode_limit)
        return bool(perfect.sum() == RECENT and self.highest > max(self.untrained, 0))

    def top(self) -> np.ndarray:
        """The highest return seen, in the time that the better half of recent episodes took."""
        if not len(self.history):
            return np.array([0.0, self.episode_limit])
        returns, lengths = self._recent()
        return np.array([self.highest, np.median(lengths[returns >= np.median(returns)]).round()])

    def scales(self) -> np.ndarray:
        """The size of a large return, and of the horizon that goes with it."""
        size = max(abs(self.highest), abs(self.lowest), self.highest - self.lowest)
        return np.array([size or 1, self.top()[1]])

    def horizons(self, returns: np.ndarray) -> np.ndarray:
        """How long the episodes took that were asked for about each return, and came nearest."""
        gaps = abs(self.history[:, :2] - returns[:, None, None]).sum(2)
        nearest = gaps.argsort(1, kind="stable")[:, :NEIGHBOURS]
        return np.median(self.history[nearest, 2], 1).round()

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Commands over the whole range, with horizons around the usual."""
        candidates = np.linspace(self.lowest, self.highest, 64)
        usual = self.horizons(candidates)
        picked = rng.choice(len(usual), count, p=usual**-THRIFT / (usual**-THRIFT).sum())
        returns = candidates[picked] + (candidates[1] - candidates[0]) * (rng.random(count) - 0.5)
        horizons = usual[picked] * rng.lognormal(0, HORIZON_JITTER, count)
        extra = rng.random(count) * (rng.random(count) < LONG_SHOTS)
        horizons += extra * (self.episode_limit - horizons)
        return np.stack([returns, horizons.round().clip(1, self.episode_limit)], 1)

    def bias(self) -> float:
        """The usual overshoot of lower commands, if it is small and steady enough to correct."""
        desired, returns = self.history[self.history[:, 3] == 0][: 2 * RECENT, :2].T
        if len(returns) < RECENT:
            return 0.0
        low, usual, high = np.quantile(returns - desired, [0.25, 0.5, 0.75])
        steady = low * high > 0 and max(-low, high) < 0.1 * self.scales()[0]
        return float(usual) if steady else 0.0

    def ladder(self, rungs: int) -> np.ndarray:
        returns = np.unique(np.linspace(self.lowest, self.highest, rungs))[:-1]
        return np.vstack([np.stack([returns, self.horizons(returns)], 1), self.top()])

    def save(self) -> Snapshot:
        landmarks = [self.untrained, self.highest, self.worst]
        return Snapshot({"landmarks": landmarks}, {"history": self.history})

    def load(self, snapshot: Snapshot) -> None:
        self.untrained, self.highest, self.worst = snapshot.meta["landmarks"]
        self.history = snapshot.tensors["history"]
