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
from core.nn.policy import Distribution, Policy
from core.udrl.familiar import Familiar
from core.udrl.prices import BUDGET_FEATURES, Prices

TOP = "top"
"""In training, an input that flags the steps at the top command. They go past the gate."""
LEAST_STD = "least_std"
"""In training, an input that sets a floor under each step's noise."""
MAGNIFICATIONS = (1.0, 4.0, 16.0)
"""The last few points and steps of a command decide when to stop, so they are magnified."""
COMMAND_FEATURES = 2 * len(MAGNIFICATIONS) + 1
"""The last is the pace: the return that is owed for each step that is left."""
PACE_STEPS = 5
"""Added to a horizon, so that the pace stays of one size in an episode's last steps."""
LARGEST_LOOKUP_GAIN = 10.0
DECISIVENESS = 3.0
"""Multiplies the gate's logit, which has to grow large in few updates."""
SURE_ENOUGH = 0.77
"""From this share on, the network that does its best has the whole say."""


def mixed_by(gate: Tensor, best: Tensor, lower: Tensor) -> Tensor:
    return lower.lerp(best, (gate.sigmoid() / SURE_ENOUGH).clamp(max=1))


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


class FastPolicy(Policy):
    """One network does its best, and is told only of a budget. A second meets lower commands.

    Falling short on purpose would wear down the skill of the first. The second also gives a gate,
    which mixes the two. Until it is told the `command_gains`, the first acts alone.
    """

    command_gains: Tensor

    def __init__(
        self,
        observations: Observations,
        actions: Actions,
        hidden_sizes: Sequence[int],
        budgeted: bool,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(actions)
        self.prices = Prices() if budgeted else None
        self.budget_width = extra = BUDGET_FEATURES * budgeted
        self.best = fast_network(observations, [*hidden_sizes, actions.width], rng, extra)
        widths = [*hidden_sizes, actions.width + 1]
        self.lower = fast_network(observations, widths, rng, extra + COMMAND_FEATURES)
        self.register_buffer("command_gains", torch.zeros(2, COMMAND_FEATURES - 1))
        self.obeying = False
        self.register_load_state_dict_post_hook(FastPolicy._note_gains)

    def _note_gains(self, *_: object) -> None:
        self.obeying = bool(self.command_gains.any())

    @torch.no_grad()
    def start_obeying(self, scales: np.ndarray) -> None:
        """`scales` are the sizes of a large return and of a long horizon."""
        self.command_gains.copy_(torch.from_numpy(np.kron(MAGNIFICATIONS, np.diag(1 / scales))))
        self._note_gains()
        # It starts as a copy. Its further inputs and its further output come last, and are 0.
        own = self.lower.state_dict()
        for weights in own.values():
            weights.zero_()
        for name, weights in self.best.state_dict().items():
            own[name][tuple(map(slice, weights.shape))] = weights

    def stop_obeying(self) -> None:
        self.command_gains.zero_()
        self._note_gains()

    def budget_features(self, batch: Batch) -> list[Tensor]:
        return [self.prices(batch[COMMAND])] if self.prices else []

    def command_features(self, batch: Batch) -> list[Tensor]:
        scaled = (batch[COMMAND][:, :2] if self.prices else batch[COMMAND]) @ self.command_gains
        pace = scaled[:, :1] / (scaled[:, 1:2] + 0.02)
        return [*self.budget_features(batch), torch.cat([scaled, pace], 1).tanh()]

    def best_outputs(self, batch: Batch) -> Tensor:
        return self.best(batch, *self.budget_features(batch))

    def lower_outputs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The second network's, and the logit that it is the first one's turn."""
        lower, gate = self.lower(batch, *self.command_features(batch)).tensor_split([-1], 1)
        return lower, DECISIVENESS * gate

    def outputs(self, batch: Batch) -> Tensor:
        best = self.best_outputs(batch)
        if not self.obeying:
            return best
        lower, gate = self.lower_outputs(batch)
        mixed = mixed_by(gate, best, lower)
        return torch.where(batch[TOP], best, mixed) if TOP in batch else mixed

    def distribution(self, outputs: Tensor, batch: Batch) -> Distribution:
        found = super().distribution(outputs, batch)
        if found.continuous and LEAST_STD in batch:
            found.continuous.log_std = self.log_std.maximum(batch[LEAST_STD].log())
        return found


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
