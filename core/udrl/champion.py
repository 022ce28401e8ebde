"""Keeps the best agent so far, judged by the training episodes, which cost no extra steps."""

from copy import deepcopy
from typing import Any

import numpy as np

from core.common.snapshot import Snapshot
from core.udrl.calibration import standard_error

ROUNDS = 5
MARGIN = 4.0
"""Standard errors. The best of hundreds of noisy scores leads an equal by about three."""


class Champion:
    def __init__(self) -> None:
        self.weights: dict[str, np.ndarray] = {}
        self._state: dict[str, Any] = {"contest": None}

    def consider(
        self, weights: dict[str, np.ndarray], returns: np.ndarray, misses: np.ndarray, contest: list
    ) -> None:
        """Judge a round: its `returns` at the best command, less its `misses` of lower ones."""
        if contest != self._state["contest"]:
            # Scores under another teacher, or without lower commands, do not compare.
            self._state = {"contest": contest, "rounds": [], "best": None}
        rounds = [*self._state["rounds"], [returns.tolist(), misses.tolist()]][-ROUNDS:]
        self._state["rounds"], best = rounds, self._state["best"]
        if len(rounds) == ROUNDS and (best is None or self._score()[0] > best[0]):
            self._state["best"] = self._score()
            self.weights = {name: array.copy() for name, array in weights.items()}

    def _score(self) -> list[float]:
        returns, misses = (
            np.concatenate(part) for part in zip(*self._state["rounds"], strict=True)
        )
        if not len(misses):
            return [float(returns.mean()), standard_error(returns)]
        error = np.hypot(standard_error(returns), standard_error(misses))
        return [float(returns.mean() - misses.mean()), float(error)]

    @property
    def beats_the_latest(self) -> bool:
        if not self._state.get("best"):
            return False
        (best, best_error), (latest, error) = self._state["best"], self._score()
        return best - latest > MARGIN * max(best_error, error)

    def save(self) -> Snapshot:
        return Snapshot(deepcopy(self._state), self.weights)

    def load(self, snapshot: Snapshot) -> None:
        self._state, self.weights = deepcopy(snapshot.meta), snapshot.tensors
