"""Which commands the fast preset practises, judged from what its episodes achieved."""

import numpy as np

from core.episodes import Episodes
from core.snapshot import Snapshot

REMEMBERED = 400
RECENT = 32
NEIGHBOURS = 8
HORIZON_JITTER = 0.25
DEPTH = 4


class Repertoire:
    """The returns and lengths of the latest episodes, and the range of returns worth asking for."""

    def __init__(self, episode_limit: int) -> None:
        self.episode_limit = episode_limit
        self.returns, self.lengths, self.at_top = np.zeros(0), np.zeros(0, int), np.zeros(0, bool)
        self.untrained = self.highest = self.worst = 0.0

    def add(self, episodes: Episodes) -> None:
        returns = episodes.returns
        if not len(self.returns):
            self.untrained = self.highest = self.worst = float(returns.mean())
        self.highest = max(self.highest, float(returns.max()))
        self.worst = min(self.worst, float(returns.min()))
        self.returns = np.append(self.returns, returns)[-REMEMBERED:]
        self.lengths = np.append(self.lengths, episodes.lengths)[-REMEMBERED:]
        self.at_top = np.append(self.at_top, episodes.each["at_top"])[-REMEMBERED:]

    def _recent(self) -> tuple[np.ndarray, np.ndarray]:
        return self.returns[self.at_top][-RECENT:], self.lengths[self.at_top][-RECENT:]

    @property
    def lowest(self) -> float:
        """What random actions earn, unless that is far below anything of interest."""
        reach = DEPTH * max(abs(self.highest), 2 * float(self._recent()[0].std()))
        return max(self.untrained, self.highest - reach) if reach else self.untrained

    @property
    def stuck(self) -> float:
        """The share of recent episodes that tie for the worst return: they show no way forward."""
        return float(np.isclose(self._recent()[0], self.worst).mean())

    def top(self) -> np.ndarray:
        """The highest return seen, in the time that the better half of recent episodes took."""
        if not len(self.returns):
            return np.array([0.0, self.episode_limit])
        returns, lengths = self._recent()
        return np.array([self.highest, np.median(lengths[returns >= np.median(returns)]).round()])

    def scales(self) -> np.ndarray:
        """The size of a large return and of a long horizon."""
        size = max(abs(self.highest), abs(self.lowest), self.highest - self.lowest)
        return np.array([size or 1, self.lengths.mean()])

    def horizons(self, returns: np.ndarray) -> np.ndarray:
        """How long it took the episodes that came nearest to each return."""
        newest_first = np.abs(self.returns[::-1] - returns[:, None]).argsort(1, kind="stable")
        return np.median(self.lengths[::-1][newest_first[:, :NEIGHBOURS]], 1).round()

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Commands over the whole range, more of them high, with horizons around the usual."""
        returns = self.highest - (self.highest - self.lowest) * rng.random(count) ** 1.5
        horizons = self.horizons(returns) * rng.lognormal(0, HORIZON_JITTER, count)
        return np.stack([returns, horizons.round().clip(1, self.episode_limit)], 1)

    def ladder(self, rungs: int) -> np.ndarray:
        returns = np.unique(np.linspace(self.lowest, self.highest, rungs))[:-1]
        return np.vstack([np.stack([returns, self.horizons(returns)], 1), self.top()])

    def save(self) -> Snapshot:
        tensors = {"returns": self.returns, "lengths": self.lengths, "at_top": self.at_top}
        return Snapshot({"range": [self.untrained, self.highest, self.worst]}, tensors)

    def load(self, snapshot: Snapshot) -> None:
        self.untrained, self.highest, self.worst = snapshot.meta["range"]
        self.returns, self.lengths, self.at_top = (
            snapshot.tensors[name] for name in ("returns", "lengths", "at_top")
        )
