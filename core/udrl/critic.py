"""The fast preset's hindsight: how much better each step turned out than was expected."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from core.envs.observations import Observations
from core.nn.advantages import advantages
from core.nn.encoders import Batch
from core.nn.network import in_chunks
from core.udrl.networks import fast_network

RESCALING = 0.1
"""How fast the units of its outputs follow the targets, each round."""
LEFT, CONTEXT, VALUES = "left", "context", "values"
"""In a batch: the steps up to the time limit, the critic's further inputs, and its targets."""


def activation(x: Tensor) -> Tensor:
    return nn.functional.silu(nn.functional.layer_norm(x, [int(x.shape[-1])]))


class Stream(NamedTuple):
    """Amounts, one a step, whose sum from a step on is to be predicted."""

    amounts: np.ndarray
    final: np.ndarray
    """The steps after which nothing is to come. At another ending, the episode was only cut off."""
    discount: float
    trace_decay: float


class Critic(nn.Module):
    """It has an output for each stream, and sees a `context` beside the observation."""

    centre: Tensor
    spread: Tensor

    def __init__(
        self,
        observations: Observations,
        hidden_sizes: Sequence[int],
        rng: np.random.Generator,
        streams: int,
        context: int,
    ) -> None:
        super().__init__()
        self.network = fast_network(
            observations, [*hidden_sizes, streams], rng, context, activation
        )
        self.register_buffer("centre", torch.zeros(streams))
        self.register_buffer("spread", torch.zeros(streams))

    def forward(self, batch: Batch) -> Tensor:
        """In standard units, whatever the size of the rewards."""
        return self.network(batch, batch[CONTEXT])

    def predict(self, batch: Batch) -> Tensor:
        return self(batch) * self.spread + self.centre

    def loss(self, batch: Batch) -> Tensor:
        return (self(batch) - batch[VALUES]).square().mean()

    def review(
        self,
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
        expected, last = self._predict(batch), self._predict(following)
        found = np.empty_like(expected)
        for i, (amounts, final, discount, trace_decay) in enumerate(streams):
            columns = (amounts * own).astype(np.float32), expected[i], final & own, ended | ~own
            amounts, values, final, cut = (x.reshape(last.shape[1], -1) for x in columns)
            decays = float(discount), float(trace_decay)
            found[i] = advantages(amounts, values, last[i], final, cut, *decays).ravel()
        batch[VALUES] = self._standardised(torch.from_numpy(expected + found).T)
        return found

    def _standardised(self, returns: Tensor) -> Tensor:
        """The units follow them, and no prediction changes (van Hasselt et al., 2016)."""
        pace = torch.where(self.spread > 0, RESCALING, 1)
        centre = self.centre.lerp(returns.mean(0), pace)
        spread = self.spread.square().lerp((returns - centre).square().mean(0), pace).sqrt()
        unit = torch.where(spread > 0, spread, 1)
        weight, bias = self.network.layers[-1].parameters()
        weight.mul_(self.spread / unit)
        bias.copy_((bias * self.spread + self.centre - centre) / unit * (self.spread > 0))
        self.centre, self.spread = centre, spread
        return (returns - centre) / unit

    def _predict(self, batch: Batch) -> np.ndarray:
        return in_chunks(self.predict, batch).T.contiguous().numpy()
