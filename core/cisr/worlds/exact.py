"""Dynamic programming on a lake. It scores students; they never learn from it."""

import numpy as np
from numba import njit

from core.envs.lake.env import Lake

NEGLIGIBLE = 1e-15


def evaluate(lake: Lake, policy: np.ndarray) -> tuple[float, float, float]:
    """With no teacher: the success rate, return and failure rate of a policy [action, cell]."""
    sideways = np.roll(policy, 1, 0) + np.roll(policy, -1, 0)
    moves = ((1 - lake.slip) * policy.astype(float) + lake.slip / 2 * sideways).T
    moves = np.ascontiguousarray(moves / moves.sum(1, keepdims=True))
    arrivals = _arrivals(moves, lake.neighbours, lake.ends, lake.starts, lake.step_limit)
    success, failure = (min(1.0, float(arrivals[ends].sum())) for ends in (lake.goals, lake.holes))
    return success, float(arrivals @ lake.rewards), failure


@njit(cache=True)
def _arrivals(
    moves: np.ndarray, neighbours: np.ndarray, ends: np.ndarray, starts: np.ndarray, limit: int
) -> np.ndarray:
    """The expected number of steps onto each cell in an episode."""
    arrivals, here, ahead = np.zeros(len(ends)), np.zeros(len(ends)), np.zeros(len(ends))
    for start in starts:
        here[start] = 1 / len(starts)
    for _ in range(limit):
        for cell in range(len(ends)):
            if here[cell] > NEGLIGIBLE and not ends[cell]:
                for direction in range(4):
                    ahead[neighbours[cell, direction]] += here[cell] * moves[cell, direction]
        for cell in range(len(ends)):
            arrivals[cell] += ahead[cell]
            here[cell], ahead[cell] = ahead[cell], 0
    return arrivals


def best_success_rate(lake: Lake) -> float:
    """What the best policy reaches within the step limit, by value iteration."""
    eye = np.eye(4)
    slips = (1 - lake.slip) * eye + lake.slip / 2 * (np.roll(eye, 1, 0) + np.roll(eye, -1, 0))
    chances, neighbours = lake.goals.astype(float), lake.neighbours.T.copy()
    for _ in range(lake.step_limit):
        better = np.where(lake.ends, chances, (slips @ chances[neighbours]).max(0))
        if (better - chances).max() < NEGLIGIBLE:
            break
        chances = better
    return min(1.0, float(chances[lake.starts].mean()))
