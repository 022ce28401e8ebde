"""Advantages from λ-returns (Schulman et al., 2016), over episodes laid end to end."""

import numpy as np
from scipy.signal import lfilter


def advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    lengths: np.ndarray,
    final_values: np.ndarray,
    discount: float,
    trace_decay: float,
) -> np.ndarray:
    """`final_values` has one for each episode: 0 if it terminated, else that where it was cut."""
    ends = lengths.cumsum()
    following = np.roll(values, -1)
    following[ends - 1] = final_values
    decay = discount * trace_decay
    surprises = rewards + discount * following - values
    # One filter runs through all the episodes; what leaks from each into the last is taken out.
    sums = lfilter([1], [1, -decay], surprises[::-1])[::-1]
    end = np.repeat(ends, lengths)
    leaks = np.append(sums, 0)[end]
    return sums - leaks * decay ** (end - np.arange(len(end)))
