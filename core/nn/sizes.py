"""The one estimate of what training takes, for both algorithms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from core.envs.actions import Actions
from core.envs.observations import Observations
from core.nn.encoders import convolutions

SCRATCH_BYTES = 64 * 2**20
"""What a job of any size leaves with the allocator."""
ENVIRONMENT_BYTES = 300_000
"""A Box2D world; most others take less."""


@dataclass(frozen=True)
class Footprint:
    """Of one learner, whose `networks` all have these hidden layers."""

    observations: Observations
    actions: Actions
    hidden: Sequence[int]
    networks: int

    @cached_property
    def _convolved(self) -> list[int]:
        """The numbers that come out of each image's last convolution, and out of all of them."""
        plans = [convolutions(shape) for shape in self.observations.images.values()]
        sizes = [[math.prod(layer.output) for layer in plan] for plan in plans]
        return [sum(each[-1] for each in sizes), sum(map(sum, sizes))]

    @property
    def weights(self) -> int:
        widths = [self.observations.width + self._convolved[0], *self.hidden, self.actions.width]
        return self.networks * sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))

    @property
    def dense_weights(self) -> int:
        """Those that every row is multiplied by, as against looked up."""
        first = [*self.hidden, self.actions.width][0]
        return self.weights - self.networks * int(self.observations.counts.sum()) * first

    @property
    def activations(self) -> int:
        """The numbers that one row makes on its way through the networks."""
        observations, widths = self.observations, [*self.hidden, self.actions.width]
        inputs = observations.size + observations.image_bytes + self._convolved[1]
        return self.networks * (inputs + len(observations.discrete) * widths[0] + sum(widths))

    def memory_bytes(self, steps: int, batch_size: int, lanes: int, episode_limit: int) -> int:
        """At the peak, while holding so many `steps`."""
        # With gradients and Adam's two moments, of which a checkpoint makes three copies.
        networks = 4 * self.weights * (4 + 3 * 3)
        # Sorting, labelling and checkpointing each hold copies for a moment.
        recorded = 5 * steps * (self.observations.row_bytes + 13 * self.actions.width + 100)
        passes = 4 * 4 * batch_size * self.activations
        # Each lane has an environment for training and one for scoring, and its episode's actions.
        episodes = 2 * lanes * (ENVIRONMENT_BYTES + 12 * episode_limit * self.actions.size)
        return networks + recorded + passes + episodes
