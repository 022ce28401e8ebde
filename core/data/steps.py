"""Recorded steps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from core.envs.observations import Arrays


def concatenate(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def take(arrays: Arrays, rows: Any) -> Arrays:
    return {name: column[rows] for name, column in arrays.items()}


class Recording:
    """The collector's steps, in the order in which they were taken."""

    def __init__(self) -> None:
        self._parts: list[Arrays] = []
        self.count = 0

    def add(self, steps: Arrays) -> None:
        self._parts.append(steps)
        self.count += len(steps["lane"])

    def drain(self) -> Arrays:
        """All of them, one lane's after another's, which leaves the recording empty."""
        steps, self._parts, self.count = concatenate(self._parts), [], 0
        return take(steps, steps["lane"].argsort(kind="stable"))

    def state_dict(self) -> Arrays:
        return concatenate(self._parts) if self._parts else {}

    def load_state_dict(self, steps: Arrays) -> None:
        self._parts, self.count = [steps] if steps else [], len(steps.get("lane", ()))
