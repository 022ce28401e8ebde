"""What a student on a lake learns about danger in general, as against about each cell.

A protected student never acts in a trigger cell, yet in its test it can slip into one. The
published student sees a picture of the map, and its convolutions carry lessons from place to place.
This one sees how near a hole is on each side, and learns from its own mishaps which action is risky
in which view. It is not told what any action does.
"""

import numpy as np

from core.cisr.rollout import Rollout
from core.cisr.state import Stateful
from core.envs.lake.env import Lake

FALL_OFF = 20.0
"""A hole one move farther away looks this many times smaller."""


def lake_view(lake: Lake) -> np.ndarray:
    """[side, cell]: 1 where the neighbour on that side is next to a hole, more where it is one."""
    return FALL_OFF ** (1 - lake.hole_distances[lake.neighbours.T])


class Caution(Stateful):
    """For each student and action, a linear regression of failures and rescues on the view."""

    KEPT = ("tries", "mishaps")

    def __init__(self, view: np.ndarray, students: int, actions: int) -> None:
        self.view = view
        self.tries, self.mishaps = np.zeros((2, students, actions, view.shape[1]), np.int32)

    def observe(self, rollout: Rollout) -> None:
        students = np.arange(len(self.tries))[:, None]
        tried = (students, rollout.choices[..., 0], rollout.before[..., 0].astype(int))
        places = np.ravel_multi_index(tried, self.tries.shape)
        np.add.at(self.tries.reshape(-1), places.ravel(), np.int32(1))
        np.add.at(self.mishaps.reshape(-1), places[rollout.failed | rollout.rescued], np.int32(1))

    def risks(self) -> np.ndarray:
        """[student, action, cell]. The ridge keeps at 0 what a student has no evidence of."""
        view = self.view
        squares = (self.tries[:, :, None] * view) @ view.T + np.eye(len(view))
        weights = np.linalg.solve(squares, (self.mishaps @ view.T)[..., None])[..., 0]
        return (weights @ view).astype(np.float32)
