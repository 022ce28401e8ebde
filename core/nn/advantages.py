"""Generalised advantage estimation (Schulman et al., 2016)."""

import numpy as np
from numba import njit


@njit(cache=True)
def advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    last_values: np.ndarray,
    terminated: np.ndarray,
    ended: np.ndarray,
    discount: float,
    trace_decay: float,
) -> np.ndarray:
    """For arrays [lanes, steps]. `last_values` are those of where each lane now stands.

    An episode that `ended` without being `terminated` was only cut off. What would have followed
    is valued as its last step was, so that being cut off neither pays nor costs.
    """
    found = np.empty(rewards.shape, np.float32)
    for lane in range(rewards.shape[0]):
        following, carried = last_values[lane], 0.0
        for t in range(rewards.shape[1] - 1, -1, -1):
            if ended[lane, t]:
                following, carried = 0.0 if terminated[lane, t] else values[lane, t], 0.0
            carried = rewards[lane, t] + discount * (following + trace_decay * carried)
            carried -= values[lane, t]
            found[lane, t], following = carried, values[lane, t]
    return found
