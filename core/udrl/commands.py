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
ABOVE_USUAL = 0.08
"""The least, as a share of the range of returns, that the best command lies above what it earns.
Or the agent would give up the luck of its better episodes."""
HORIZON_JITTER = 0.25
LONG_SHOTS = (0.1, 0.8)
"""The share of commands with any horizon at all, from returns that are met to those that are far
from it. Time may be all that they need."""


class Commands(Stateful):
    KEPT = ("tops", "lowers", "baseline", "worst", "unfailed")

    def __init__(self, longest: Callable[[], int]) -> None:
        self.longest = longest
        """The most steps that an episode can take, as far as is known."""
        self.first = [0.0, float(longest())]
        """The top command until an episode has ended."""
        self.tops = np.zeros((0, 4))
        self.lowers = np.zeros((0, 4))
        """The latest of each kind, newest first: desired return, return, length and horizon."""
        self.unfailed: dict[float, int] = {}
        """Each return ever earned with no failure, to two digits, and its latest length."""
        self.baseline: float | None = None
        """What random actions earn."""
        self.worst: float | None = None

    def note(
        self, command: Sequence[float], earned: float, length: int, lower: bool, failed: bool
    ) -> None:
        if not failed:
            self.unfailed[float(f"{earned:.2g}")] = length
        elif lower and command[0] >= self.least_safe:
            earned = np.inf  # no horizon is to be taken from a needless failure
        row = [[command[0] if lower else earned, earned, length, command[1]]]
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
    def least_safe(self) -> float:
        """The least return that should need no failure. Those seen with none are taken to be only
        the upper half of all such, or a way to earn still less would never be looked for."""
        return 2 * min(self.unfailed) - max(self.unfailed) if self.unfailed else np.inf

    @property
    def lost(self) -> bool:
        """Whether no episode has yet earned anything, or ended before its time was up."""
        _, returns, lengths = self.tops.T[:3]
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
        lengths = self._better_lengths()
        return [self.highest, float(lengths[len(lengths) // 2])]

    def _better_lengths(self) -> np.ndarray:
        _, returns, lengths, _ = self.tops[:RECENT].T
        return np.sort(lengths[returns.argsort(kind="stable")[len(returns) // 2 :]])

    def scales(self) -> np.ndarray:
        """The size of a large return, and of the horizon that goes with it."""
        highest, lowest = self.highest, self.lowest
        return np.array([max(abs(highest), abs(lowest), highest - lowest) or 1, self.top()[1]])

    def lower(self, rng: np.random.Generator) -> list[float]:
        """A command from the whole range, mostly with a horizon around the usual."""
        desired = rng.uniform(min(self.lowest, self.usual), self.usual)
        usual, gap = self._nearest(desired)
        if rng.random() < np.clip(2 * gap / self.scales()[0], *LONG_SHOTS):
            return [desired, self._possible(rng.uniform(0, self.longest()))]
        return [desired, self._possible(usual * rng.lognormal(0, HORIZON_JITTER))]

    def ladder(self, rungs: int) -> np.ndarray:
        """The best command leaves no slack, in return or in time."""
        if rungs == 1:
            return np.array([self.top()])
        returns = np.unique(np.linspace(min(self.lowest, self.usual), self.usual, rungs - 1))
        clear = self.usual + ABOVE_USUAL * self.scales()[0]
        best = [max(self.highest, clear), self._better_lengths()[0]]
        return np.array([*([r, self._nearest(r)[0]] for r in returns), best])

    def _nearest(self, desired: float) -> tuple[float, float]:
        """The length and gap of the episodes nearest this return, both as asked and as earned."""
        tops = self.tops[: max(REMEMBERED - 4 * len(self.lowers), RECENT)]
        unfailed = np.array([[*self.unfailed]] * 2 + [[*self.unfailed.values()]]).T
        history = np.vstack([self.lowers[:, :3], tops[:, :3], unfailed])
        gaps = abs(history[:, :2] - desired) @ [0.4, 1.6]
        nearest = gaps.argsort(kind="stable")[:NEIGHBOURS]
        lengths = np.sort(history[nearest, 2])
        mended = self._mended(desired, lengths[len(lengths) // 2])
        return float(np.clip(round(mended), lengths[0], lengths[-1])), gaps[nearest].mean()

    def _mended(self, desired: float, horizon: float) -> float:
        """Moved as far as the misses of like commands show that another horizon would do better."""
        recent = self.lowers[: REMEMBERED // 2]
        recent = recent[np.isfinite(recent[:, 1])]
        asked, earned, _, horizons = recent[abs(recent[:, 0] - desired).argsort()[:RECENT]].T
        if len(asked) < RECENT or not np.ptp(horizons):
            return horizon
        (slope, miss), errors = np.polyfit(horizons - horizon, earned - asked, 1, cov=True)
        return horizon - miss * slope / (slope**2 + 4 * errors[0, 0] or 1)

    def _possible(self, horizon: float) -> float:
        if self.baseline is not None and self.fixed_length:
            return float(self.tops[0, 2])
        return float(min(max(round(horizon), 1), self.longest()))
