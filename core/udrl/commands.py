"""Which commands the fast preset practises, judged from what its episodes achieved."""

import numpy as np

from core.common.snapshot import Snapshot
from core.episodes import Episodes

REMEMBERED = 400
RECENT = 32
NEIGHBOURS = 8
DEPTH = 4
"""How far negative commands reach below the best return, in multiples of its size."""
HORIZON_JITTER = 0.25
TOP_HORIZON_JITTER = (-0.1, 0.15)
"""It leans short, which leaves commands with time to spare to those who practise obedience."""
LONG_SHOTS = (0.1, 0.8)
"""The share of commands with much more time than usual, from returns that are met to those
that are far from it. Time may be all that they need."""
HURRY = 1.2
"""The chance that the highest returns are asked for in a hurry; it falls quickly below them."""
DAWDLING = 1.5
"""An episode takes long if it lasts this many times the top command's horizon."""
THRIFT = 0.4
"""How strongly short episodes are preferred; at 1, all returns would get equally many steps."""


class Repertoire:
    """The latest episodes in brief, and the range of returns that is worth asking for."""

    def __init__(self, episode_limit: int) -> None:
        self.episode_limit = episode_limit
        self.history = np.zeros((0, 4))
        """Newest first: desired return, return, length, and 1 if the command was the top one."""
        self.untrained = self.highest = self.worst = 0.0
        self.capped = False
        """Whether all there is to earn has been earned, more than once, by lasting to the limit."""

    def add(self, episodes: Episodes) -> None:
        returns, desired = episodes.returns, episodes.steps["command"][episodes.starts, 0]
        highest = self.highest
        if not len(self.history):
            self.untrained = self.highest = self.worst = float(returns.mean())
        self.highest = max(self.highest, float(returns.max()))
        self.worst = min(self.worst, float(returns.min()))
        rows = np.column_stack([desired, returns, episodes.lengths, episodes.each["at_top"]])
        self.history = np.vstack([rows, self.history])[:REMEMBERED]
        self.capped = self.perfect > 1 / RECENT or (self.capped and self.highest == highest)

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
    def perfect(self) -> float:
        """The share of recent episodes that earn the highest return by lasting to the limit."""
        returns, lengths = self._recent()
        full = (returns == self.highest) & (lengths == self.episode_limit)
        return int(full.sum()) / RECENT if self.highest > max(self.untrained, 0) else 0.0

    @property
    def step_worth(self) -> float:
        """The return earned a step, where the best episodes are the quick ones; otherwise 0."""
        returns, lengths = self._recent()
        better = returns >= np.median(returns)
        quick = (returns[better] - returns[better].mean()) @ lengths[better] < 0
        size, horizon = self.scales()
        return size / horizon if quick else 0.0

    def top(self) -> np.ndarray:
        """The highest return seen, in the time that the better half of recent episodes took."""
        if not len(self.history):
            return np.array([0.0, self.episode_limit])
        returns, lengths = self._recent()
        if self.capped:
            return np.array([self.highest, self.episode_limit])
        return np.array([self.highest, np.median(lengths[returns >= np.median(returns)]).round()])

    def around_top(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The top command drifts, so it is varied: the agent must not tell the time by it."""
        commands = np.tile(self.top(), (count, 1))
        if len(self.history) and not self.capped:
            commands[:, 0] += self.scales()[0] * rng.uniform(-0.02, 0.08, count)
            horizons = commands[:, 1] * rng.lognormal(*TOP_HORIZON_JITTER, count)
            commands[:, 1] = horizons.round().clip(1, self.episode_limit)
        return commands

    def scales(self) -> np.ndarray:
        """The size of a large return, and of the horizon that goes with it."""
        size = max(abs(self.highest), abs(self.lowest), self.highest - self.lowest)
        return np.array([size or 1, self.top()[1]])

    def _nearest(self, returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The length and gap of the episodes nearest each return, both as asked and as earned."""
        gaps = abs(self.history[:, :2] - returns[:, None, None]).sum(2)
        nearest = gaps.argsort(1, kind="stable")[:, :NEIGHBOURS]
        lengths = np.median(self.history[nearest, 2], 1).round()
        return lengths, np.take_along_axis(gaps, nearest, 1).mean(1)

    def _usual_lengths(self, rising_returns: np.ndarray) -> np.ndarray:
        """Once a return is earned by taking long, so are those below it.

        Falling short by dawdling and by crashing are far apart, and what lies between is a toss-up.
        """
        lengths = self._nearest(rising_returns)[0]
        slowest = np.maximum.accumulate(lengths[::-1])[::-1]
        return np.where(slowest > DAWDLING * self.top()[1], slowest, lengths)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Commands over the whole range, with horizons around the usual."""
        candidates = np.linspace(self.lowest, self.highest, 64)
        usual = self._usual_lengths(candidates)
        picked = rng.choice(len(usual), count, p=usual**-THRIFT / (usual**-THRIFT).sum())
        returns = candidates[picked] + (candidates[1] - candidates[0]) * (rng.random(count) - 0.5)
        # High returns are also asked for in about the top command's time, whatever is usual.
        hurried = rng.random(count) < HURRY * (picked / len(usual)) ** 2
        horizons = np.minimum(usual[picked], np.where(hurried, 1.1 * self.top()[1], np.inf))
        horizons *= rng.lognormal(0, HORIZON_JITTER, count)
        unmet = self._nearest(returns)[1] / self.scales()[0]
        extra = rng.random(count) ** 0.3 * (rng.random(count) < (2 * unmet).clip(*LONG_SHOTS))
        horizons += ~hurried * extra * (self.episode_limit - horizons)
        return np.stack([returns, horizons.round().clip(1, self.episode_limit)], 1)

    def ladder(self, rungs: int) -> np.ndarray:
        returns = np.unique(np.linspace(self.lowest, self.highest, rungs))[:-1]
        return np.vstack([np.stack([returns, self._usual_lengths(returns)], 1), self.top()])

    def save(self) -> Snapshot:
        landmarks = [self.untrained, self.highest, self.worst, self.capped]
        return Snapshot({"landmarks": landmarks}, {"history": self.history})

    def load(self, snapshot: Snapshot) -> None:
        self.untrained, self.highest, self.worst, self.capped = snapshot.meta["landmarks"]
        self.history = snapshot.tensors["history"]
