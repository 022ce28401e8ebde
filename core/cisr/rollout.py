"""The steps that students collect between two updates."""

import numpy as np

from core.cisr.state import Stateful
from core.learning import returns


class Rollout(Stateful):
    """Arrays [students, steps]: each lane's `length` steps in order, one lane after another."""

    KEPT = (
        *("length", "filled", "before", "choices", "chances", "after"),
        *("rewards", "failed", "rescued", "terminal", "ended", "ages", "totals"),
    )

    def __init__(self, students: int, lanes: int, length: int, size: int, parts: int) -> None:
        shape = (students, lanes * length)
        self.length, self.filled = length, 0
        self.before, self.after = np.zeros((2, *shape, size), np.float32)
        """The observation acted on, and the one that followed, after any rescue."""
        self.choices = np.zeros((*shape, parts), np.int32)
        self.chances = np.zeros(shape, np.float32)
        """The log-probability that the choices had when they were made."""
        self.rewards = np.zeros(shape, np.float32)
        self.failed, self.rescued, self.terminal, self.ended = np.zeros((4, *shape), bool)
        """An episode that the step limit cuts off has `ended` without being `terminal`."""
        self.ages, self.totals = np.zeros((2, *shape), np.float32)
        """The episode's length and return so far, this step included."""

    def append(self, **columns: np.ndarray) -> None:
        """One more step of every lane. Each column has a row for each student and lane."""
        for name, column in columns.items():
            entries = getattr(self, name)[:, self.filled :: self.length]
            entries[:] = column.reshape(entries.shape)
        self.filled += 1

    @property
    def full(self) -> bool:
        return self.filled == self.length

    def advantages(
        self,
        rewards: np.ndarray,
        values: np.ndarray,
        onward: np.ndarray,
        discount: float,
        trace_decay: float,
    ) -> np.ndarray:
        """`values` are those of `before`, and `onward` those of `after`."""
        breaks = self.ended.copy()
        breaks[:, self.length - 1 :: self.length] = True
        lasts = np.flatnonzero(breaks)
        finals = (onward * ~self.terminal).take(lasts)
        steps = rewards.ravel(), values.ravel(), np.diff(lasts, prepend=-1)
        flat = returns.advantages(*steps, finals, discount, trace_decay)
        return flat.reshape(rewards.shape).astype(np.float32)
