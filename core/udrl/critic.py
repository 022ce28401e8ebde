"""The fast preset's hindsight: how much better each step turned out than was expected."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from core.envs.observations import Arrays, Observations
from core.nn.advantages import advantages
from core.nn.encoders import Batch
from core.nn.network import in_chunks
from core.udrl.networks import COMMAND_FEATURES, fast_network
from core.udrl.presets import FastSettings

GAINS, PENALTIES, RETURN, LENGTH, SIZE = OUTPUTS = range(5)
"""What it predicts: the discounted gains and penalties, the return and the steps still to come,
and how large an advantage in gains is usual here."""
OUTCOME = [RETURN, LENGTH]
WEIGHTS = torch.tensor([[0, 1, 1, 1, 0], [1, 1, 0, 0, 0.3]])
"""Of the outputs in its loss, on a lower command's steps and on the top command's."""
RESCALING = 0.1
"""How fast the units of its outputs follow the targets, each round."""
CALMEST = 0.2
"""Added to the usual size of an advantage, lest noise in the calmest states be magnified."""
NEAR_ENOUGH = 0.02
"""Misses under this share of a command's scale count for less."""


@dataclass(frozen=True)
class Hindsight:
    expected: np.ndarray
    advantages: np.ndarray
    """Both [steps, OUTPUTS]."""

    def earning(self, rows: np.ndarray) -> np.ndarray:
        """Measured against what is usual there, so that a small gain in a calm state teaches."""
        found = self.advantages[rows, GAINS] - self.advantages[rows, PENALTIES]
        return (found - found.mean()) / (CALMEST + self.expected[rows, SIZE].clip(0))

    def obedience(
        self, commands: np.ndarray, scales: np.ndarray, horizon_weight: float
    ) -> np.ndarray:
        """How much nearer than expected to its command's return and horizon each step led."""
        miss = (commands - self.expected[:, OUTCOME]) / scales
        left = miss - self.advantages[:, OUTCOME] / scales
        nearer = np.hypot(miss, NEAR_ENOUGH) - np.hypot(left, NEAR_ENOUGH)
        return nearer @ [1, horizon_weight] - self.advantages[:, PENALTIES] / scales[0]

    def overshoot(self, commands: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """By how much the return was expected to pass the command, from 0 to 1 of its scale."""
        return ((self.expected[:, RETURN] - commands[:, 0]) / scales[0]).clip(0, 1)


class Critic(nn.Module):
    """Beside the observation it sees a `context`, which says what a lower command still asks."""

    centre: Tensor
    spread: Tensor

    def __init__(
        self, observations: Observations, settings: FastSettings, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.settings, widths = settings, [*settings.hidden_sizes, len(OUTPUTS)]
        self.network = fast_network(observations, widths, rng, COMMAND_FEATURES + 2)
        self.register_buffer("centre", torch.zeros(len(OUTPUTS)))
        self.register_buffer("spread", torch.zeros(len(OUTPUTS)))

    def forward(self, batch: Batch) -> Tensor:
        """In standard units, whatever the size of the rewards."""
        return self.network(batch, batch["context"])

    def loss(self, batch: Batch) -> Tensor:
        return ((self(batch) - batch["values"]).square() * batch["weights"]).mean()

    def review(
        self,
        batch: Batch,
        following: Batch,
        steps: Arrays,
        gains: np.ndarray,
        penalties: np.ndarray,
    ) -> Hindsight:
        """From λ-returns. `steps` has each lane's in turn; `following` is what each sees next."""
        settings, (expected, last) = self.settings, map(self._predict, (batch, following))
        ended = steps["ended"]
        # A restart is not valued as an ending, or it would be a way out of every cost to come.
        # A delayed reward is all there is, so nothing is to come after it.
        final = (ended if settings.delayed_reward else steps["terminated"]) & ~steps["rescued"]
        streams = {
            GAINS: (gains, final, settings.discount),
            PENALTIES: (penalties, final, settings.discount),
            RETURN: (steps["reward"], ended, 1.0),
            LENGTH: (np.ones(len(ended)), ended, 1.0),
        }
        found = np.empty_like(expected)
        for output, (rewards, terminated, discount) in streams.items():
            columns = rewards.astype(np.float32), expected[:, output].copy(), terminated, ended
            rewards, values, terminated, cut = (x.reshape(len(last), -1) for x in columns)
            # An outcome is not discounted, so its traces look twice as far ahead.
            decay = (1 + settings.trace_decay) / 2 if output in OUTCOME else settings.trace_decay
            decays = float(discount), float(decay)
            found[:, output] = advantages(
                rewards, values, last[:, output].copy(), terminated, cut, *decays
            ).ravel()
        at_top = found[~steps["lower"], GAINS]
        sizes = abs(found[:, GAINS] - at_top.mean()) / (at_top.std() or 1)
        found[:, SIZE] = sizes - expected[:, SIZE]
        return Hindsight(expected, found)

    def targets(self, hindsight: Hindsight, top: Tensor) -> Batch:
        """Standardised. The units follow and no prediction changes (van Hasselt et al., 2016)."""
        returns = torch.from_numpy(hindsight.expected + hindsight.advantages)
        weights = WEIGHTS[top.long()]
        shares = weights / weights.sum(0).clamp(min=1e-9)
        pace = torch.where(self.spread > 0, RESCALING, 1) * weights.any(0)
        centre = self.centre.lerp((shares * returns).sum(0), pace)
        spread = self.spread.square().lerp((shares * (returns - centre) ** 2).sum(0), pace).sqrt()
        unit = torch.where(spread > 0, spread, 1)
        weight, bias = self.network.layers[-1].parameters()
        weight.mul_(self.spread / unit)
        bias.copy_((bias * self.spread + self.centre - centre) / unit * (self.spread > 0))
        self.centre, self.spread = centre, spread
        return {"values": (returns - centre) / unit, "weights": weights}

    def _predict(self, batch: Batch) -> np.ndarray:
        return (in_chunks(self, batch) * self.spread + self.centre).numpy()
