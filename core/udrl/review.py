"""Hindsight by a critic: how much better each step turned out than was expected."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from core.nn.advantages import advantages
from core.nn.encoders import Batch
from core.nn.network import in_chunks
from core.udrl.critic import VALUES, Critic


class Stream(NamedTuple):
    """Amounts, one a step, whose sum from a step on is to be predicted."""

    amounts: np.ndarray
    final: np.ndarray
    """The steps after which nothing is to come. At another ending, the episode was only cut off."""
    discount: float
    trace_decay: float


def review(
    critic: Critic,
    batch: Batch,
    following: Batch,
    ended: np.ndarray,
    streams: Sequence[Stream],
    own: np.ndarray | np.bool = np.True_,
) -> np.ndarray:
    """The advantages, [streams, steps], from λ-returns.

    `batch` has each lane's steps in turn, and gains the critic's targets. `following` is what
    each lane sees next. A step that is not its `own` cuts the episode off just before it.
    """
    expected, last = (
        in_chunks(critic.predict, each).T.contiguous().numpy() for each in (batch, following)
    )
    found = np.empty_like(expected)
    for i, (amounts, final, discount, trace_decay) in enumerate(streams):
        columns = (amounts * own).astype(np.float32), expected[i], final & own, ended | ~own
        amounts, values, final, cut = (x.reshape(last.shape[1], -1) for x in columns)
        decays = float(discount), float(trace_decay)
        found[i] = advantages(amounts, values, last[i], final, cut, *decays).ravel()
    batch[VALUES] = critic.standardised(torch.from_numpy(expected + found).T)
    return found
