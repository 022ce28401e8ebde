"""Which commands the fast preset practises, judged from what its episodes achieved."""

from collections.abc import Callable, Sequence

import numpy as np

from core.jobs.checkpoints import Stateful

REMEMBERED = 400
RECENT = 32
NEIGHBOURS = 8
"""Counts of episodes."""
DEPTH = 4
"""How far negative commands reach below the best return, in multiples of its size."""
MARGIN = 0.05
"""Of the range of returns, between lower commands and the best, so that they can be told apart."""
ABOVE_USUAL = 0.08
"""The least, as such a share, that the best command lies above what it earns. One that is just
met runs down like a lower one, and the agent would then stop on purpose, a little early."""
HORIZON_JITTER = 0.25
LONG_SHOTS = (0.1, 0.8)
"""The share of commands with any horizon at all, from returns that are met to those that are far
from it. Time may be all that they need."""


class Commands(Stateful):
    KEPT = ("tops", "lowers", "baseline", "worst", "exact", "unfailed")

    def __init__(self, longest: Callable[[], int]) -> None:
        self.longest = longest
        """The most steps that an episode can take, as far as is known."""
        self.first = [0.0, float(longest())]
        """The top command until an episode has ended."""
        self.tops = np.zeros((0, 3))
        self.lowers = np.zeros((0, 3))
        """The latest episodes of each kind, newest first: desired return, return and length."""
        self.unfailed: dict[float, int] = {}
        """Each return ever earned with no failure, to two digits, and its latest length."""
        self.baseline: float | None = None
        """What random actions earn."""
        self.worst: float | None = None
        self.exact: list[float] | None = None
        """A top command that was met exactly. It is held, or a few short episodes would shorten
        the horizon, and the agent would obey that."""

    def note(
        self, command: Sequence[float], earned: float, length: int, lower: bool, failed: bool
    ) -> None:
        if not failed:
            self.unfailed[float(f"{earned:.2g}")] = length
        elif lower and command[0] >= self.least_unfailed:
            earned = np.inf  # no horizon is to be taken from a needless failure
        row = [[command[0] if lower else earned, earned, length]]
        if lower:
            self.lowers = np.vstack([row, self.lowers[: REMEMBERED - 1]])
        else:
            self.tops = np.vstack([row, self.tops[: REMEMBERED - 1]])
            self.worst = float(earned if self.worst is None else min(earned, self.worst))

    @property
    def known(self) -> bool:
        return len(self.tops) > 0

    @property
    def highest(self) -> float:
        return float(self.tops[:, 1].max()) if self.known else self.first[0]

    @property
    def usual(self) -> float:
        """What doing its best earns. Any command above it only asks for that."""
        if self.exact:
            return self.exact[0]
        return float(self.tops[:RECENT, 1].mean()) if self.known else self.first[0]

    @property
    def lowest(self) -> float:
        """What random actions earn, unless that is far below anything of interest."""
        highest = self.highest
        floor = self.baseline if self.baseline is not None else self.worst or 0
        if highest > 0:
            return min(max(floor, -0.1 * highest), highest)
        reach = DEPTH * max(-highest, 2 * float(self.tops[:RECENT, 1].std()) if self.known else 0)
        return min(max(floor, highest - reach) if reach else floor, highest)

    @property
    def stuck(self) -> float:
        """The share of recent episodes that tie for the worst return."""
        return float((self.tops[:RECENT, 1] == self.worst).mean()) if len(self.tops) > 1 else 0.0

    @property
    def least_unfailed(self) -> float:
        return min(self.unfailed, default=np.inf)

    @property
    def lost(self) -> bool:
        """Whether no episode has yet earned anything, or ended before its time was up."""
        _, returns, lengths = self.tops.T
        return bool(self.known and returns.max() <= 0 and lengths.min() >= self.longest())

    @property
    def perfect(self) -> bool:
        """Whether all recent episodes earned the same, and more than others have."""
        recent = self.tops[:RECENT, 1]
        return len(recent) == RECENT and recent.min() == self.highest != self.worst

    @property
    def fixed_length(self) -> bool:
        """Whether all episodes last equally long, so that no other horizon can be met."""
        return np.ptp(np.append(self.tops[:, 2], self.lowers[:, 2])) == 0

    def top(self) -> list[float]:
        """The highest return seen, in the time that the better half of recent episodes took."""
        if not self.known:
            return self.first
        if self.exact and self.exact[0] >= self.highest:
            return self.exact
        _, returns, lengths = self.tops[:RECENT].T
        better = np.sort(lengths[returns.argsort(kind="stable")[len(returns) // 2 :]])
        return [self.highest, float(better[len(better) // 2])]

    def scales(self) -> np.ndarray:
        """The size of a large return, and of the horizon that goes with it."""
        highest, lowest = self.highest, self.lowest
        return np.array([max(abs(highest), abs(lowest), highest - lowest) or 1, self.top()[1]])

    def near_top(self, rng: np.random.Generator) -> list[float]:
        """The top command drifts, so it is varied: the agent must not tell the time by it."""
        (highest, horizon), scale = self.top(), self.scales()[0]
        horizon *= rng.lognormal(0, 0.1)
        return [
            rng.uniform(min(self.usual, highest), highest + 0.1 * scale),
            self._possible(horizon),
        ]

    def lower(self, rng: np.random.Generator) -> list[float]:
        """A command from the whole range, mostly with a horizon around the usual."""
        most = self.usual - MARGIN * (self.usual - min(self.lowest, self.usual))
        desired = rng.uniform(min(self.lowest, most), most)
        usual, gap = self._nearest(desired)
        if rng.random() < np.clip(2 * gap / self.scales()[0], *LONG_SHOTS):
            return [desired, self._possible(rng.uniform(0, self.longest()))]
        return [desired, self._possible(usual * rng.lognormal(0, HORIZON_JITTER))]

    def ladder(self, rungs: int) -> np.ndarray:
        returns = np.unique(np.linspace(min(self.lowest, self.usual), self.usual, rungs))[:-1]
        (highest, horizon), clear = self.top(), self.usual + ABOVE_USUAL * self.scales()[0]
        best = [max(highest, clear) if len(returns) else highest, horizon]
        return np.array([*([r, self._nearest(r)[0]] for r in returns), best])

    def _nearest(self, desired: float) -> tuple[float, float]:
        """The length and gap of the episodes nearest this return, both as asked and as earned."""
        tops = self.tops[: max(REMEMBERED - 4 * len(self.lowers), RECENT)]
        unfailed = np.array([[*self.unfailed]] * 2 + [[*self.unfailed.values()]]).T
        history = np.vstack([self.lowers, tops, unfailed])
        gaps = abs(history[:, :2] - desired).sum(1)
        nearest = gaps.argsort(kind="stable")[:NEIGHBOURS]
        return float(np.sort(history[nearest, 2])[len(nearest) // 2]), gaps[nearest].mean()

    def _possible(self, horizon: float) -> float:
        if self.baseline is not None and self.fixed_length:
            return float(self.tops[0, 2])
        return float(min(max(round(horizon), 1), self.longest()))
