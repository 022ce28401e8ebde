"""The network that every learner is made of."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from core.envs.observations import Arrays, Observations
from core.nn.encoders import Batch, Encoder
from core.nn.layers import Cohort, Linear

CHUNK_NUMBERS = 2**21


class Network(nn.Module):
    """An encoder, then dense layers of these `widths`. The last is the output, and starts at 0."""

    def __init__(
        self,
        observations: Observations,
        widths: Sequence[int],
        activation: Callable[[Tensor], Tensor],
        rng: np.random.Generator,
        extra: int = 0,
        lookup_gain: float = 1,
        cohort: Cohort = (),
    ) -> None:
        super().__init__()
        self.activation = activation
        self.encoder = Encoder(observations, widths[0], rng, extra, lookup_gain, cohort)
        self.layers = nn.ModuleList(Linear(*sides, rng, cohort) for sides in pairwise(widths))
        for last in self.layers[-1:] or filter(None, (self.encoder.linear, self.encoder.lookup)):
            for weights in last.parameters():
                nn.init.zeros_(weights)

    def forward(self, batch: Batch, *extra: Tensor) -> Tensor:
        x = self.encoder(batch, *extra)
        for layer in self.layers:
            x = layer(self.activation(x))
        return x


def tensors(arrays: Arrays) -> Batch:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def in_chunks(function: Callable[[Batch], Tensor], batch: Batch, axis: int = 0) -> Tensor:
    """For a whole rollout, whose images as floats could take gigabytes."""
    numbers = sum(column.numel() for column in batch.values())
    if numbers <= CHUNK_NUMBERS:
        return function(batch)
    pieces = [column.chunk(-(-numbers // CHUNK_NUMBERS), axis) for column in batch.values()]
    batches = (dict(zip(batch, piece, strict=True)) for piece in zip(*pieces, strict=True))
    return torch.cat([function(each) for each in batches], axis)
