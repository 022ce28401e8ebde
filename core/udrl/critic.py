"""A network that predicts what is still to come, whatever its size."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from core.envs.observations import Observations
from core.nn.encoders import Batch
from core.udrl.networks import fast_network

RESCALING = 0.1
"""How fast the units of its outputs follow the targets, each round."""
LEFT, CONTEXT, VALUES = "left", "context", "values"
"""In a batch: the steps up to the time limit, the critic's further inputs, and its targets."""


def activation(x: Tensor) -> Tensor:
    return nn.functional.silu(nn.functional.layer_norm(x, [int(x.shape[-1])]))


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

    def standardised(self, returns: Tensor) -> Tensor:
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
