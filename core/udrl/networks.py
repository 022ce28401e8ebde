"""The behaviour functions: from an observation and a command to a distribution over actions."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from core.data.collector import COMMAND
from core.envs.actions import Actions
from core.envs.observations import Observations
from core.nn.encoders import Batch, Encoder
from core.nn.layers import Linear, Normaliser, tanh
from core.nn.network import Network
from core.nn.policy import Policy
from core.udrl.familiar import Familiar

PACE_STEPS = 5
"""Added to a horizon, so that the pace stays of one size in an episode's last steps."""
LARGEST_LOOKUP_GAIN = 10.0


def fast_network(
    observations: Observations,
    widths: Sequence[int],
    rng: np.random.Generator,
    extra: int = 0,
    activation: Callable[[Tensor], Tensor] = nn.functional.silu,
) -> Network:
    # What standardising would do for a one-hot code.
    gain = min((observations.width / max(observations.size, 1)) ** 0.5, LARGEST_LOOKUP_GAIN)
    return Network(observations, widths, activation, rng, extra, gain)


class GatedPolicy(Policy):
    """The paper's: a tanh layer of the state times a sigmoid layer of the command, then ReLUs.

    With no `command_scales`, all its inputs are standardised by what it `observe`s.
    """

    usual_cost: Tensor

    def __init__(
        self,
        observations: Observations,
        actions: Actions,
        gate_size: int,
        hidden_sizes: Sequence[int],
        command_scales: tuple[float, float] | None,
        budgeted: bool,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(actions)
        self.state = Encoder(observations, gate_size, rng, standardise=not command_scales)
        self.scales = torch.tensor(command_scales or ())
        self.normaliser = None if command_scales else Normaliser(3)
        self.command = Linear(2 + bool(self.normaliser) + budgeted, gate_size, rng)
        self.budgeted = budgeted
        if budgeted:
            self.register_buffer("usual_cost", torch.zeros(()))
        widths = [gate_size, *hidden_sizes, actions.width]
        self.layers = nn.ModuleList(Linear(*sides, rng) for sides in pairwise(widths))
        for weights in self.layers[-1].parameters():  # so that the first episodes are random
            nn.init.zeros_(weights)

    def observe(self, batch: Batch) -> None:
        self.state.observe(batch)
        if self.normaliser:
            self.normaliser.observe(_with_pace(batch[COMMAND]))

    def measure_costs(self, costs: np.ndarray) -> None:
        """The first episodes that cost anything set the units of a budget."""
        if not self.usual_cost:
            self.usual_cost += costs.mean()

    def _features(self, commands: Tensor) -> Tensor:
        if self.normaliser:
            features = self.normaliser(_with_pace(commands))
        else:
            features = (commands[:, :2] if self.budgeted else commands) * self.scales
        if not self.budgeted:
            return features
        tightness = 1 / (1 + commands[:, 2:].clamp(min=0) / (self.usual_cost / 4 + 1e-12))
        return torch.cat([features, 4 * tightness], 1)

    def outputs(self, batch: Batch) -> Tensor:
        x = tanh(self.state(batch)) * self.command(self._features(batch[COMMAND])).sigmoid()
        for depth, layer in enumerate(self.layers):
            x = layer(x.relu() if depth else x)
        return x


class LogPolicy(GatedPolicy):
    def __init__(
        self,
        observations: Observations,
        actions: Actions,
        gate_size: int,
        hidden_sizes: Sequence[int],
        budgeted: bool,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(observations, actions, gate_size, hidden_sizes, None, budgeted, rng)
        self.familiar = Familiar(observations.size)


def _with_pace(commands: Tensor) -> Tensor:
    return torch.cat([commands[:, :2], commands[:, :1] / (commands[:, 1:2] + PACE_STEPS)], 1)
