"""What a student on a lake learns about danger in general, as against about each cell.

A protected student never acts in a trigger cell, yet in its test it can slip into one. The
published student sees a picture of the map, and its convolutions carry lessons from place to place.
This one sees how near a hole is on each side, and learns from its own mishaps which action is risky
in which view. It is not told what any action does.
"""

import numpy as np

from core.envs.lake.env import DIRECTIONS, Lake
from core.envs.observations import VECTOR, Arrays
from core.jobs.checkpoints import Stateful

FALL_OFF = 20.0
"""A hole one move farther away looks this many times smaller."""


class Caution(Stateful):
    """For each student and action, a linear regression of failures and rescues on the view."""

    KEPT = ("tries", "mishaps")

    def __init__(self, lake: Lake, students: int) -> None:
        self.view = FALL_OFF ** (1 - lake.hole_distances[lake.neighbours.T])
        """[side, cell]: 1 where that side's neighbour is next to a hole, more where it is one."""
        self.tries, self.mishaps = np.zeros((2, students, len(DIRECTIONS), lake.size), np.int32)

    def observe(self, rollout: Arrays) -> None:
        students = np.arange(len(self.tries))[:, None]
        tried = (students, *(rollout[name][..., 0].astype(int) for name in ("action", VECTOR)))
        places = np.ravel_multi_index(tried, self.tries.shape)
        mishaps = places[rollout["failed"] | rollout["rescued"]]
        np.add.at(self.tries.reshape(-1), places.ravel(), np.int32(1))
        np.add.at(self.mishaps.reshape(-1), mishaps, np.int32(1))

    def risks(self) -> np.ndarray:
        """[student, cell, action]. The ridge keeps at 0 what a student has no evidence of."""
        view = self.view
        squares = (self.tries[:, :, None] * view) @ view.T + np.eye(len(view))
        weights = np.linalg.solve(squares, (self.mishaps @ view.T)[..., None])[..., 0]
        return (weights @ view).mT.astype(np.float32)
