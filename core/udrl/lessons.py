"""The fast preset's supervised learning: a target for each step, and a network fitted to them."""

from abc import abstractmethod
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from core.envs.actions import MASK, Actions
from core.envs.observations import Arrays
from core.nn.encoders import Batch
from core.nn.network import Network, in_chunks, tensors
from core.nn.policy import MASK_WEIGHT, Distribution
from core.udrl.critic import Critic
from core.udrl.fast_policy import FastPolicy
from core.udrl.fitting import Fitting
from core.udrl.presets import FastSettings

LARGEST_ADVANTAGE = 10.0
"""In standard deviations, so that one rare event cannot be all that a round teaches."""
CALMING = 0.95
"""The unit of advantages falls no faster than this a round. Or the rounds between two disasters
would magnify each small gain that risks one."""
MEAN_SPEED = 0.5
"""How far a continuous action's mean follows `ambition`."""


def within_bounds(means: Tensor, actions: Actions) -> Tensor:
    """Far beyond its bound, a mean would give the same action whatever the noise, and so stay."""
    scale = np.where(actions.scale > 0, actions.scale, 1)
    ends = (np.stack([actions.low, actions.high]) - actions.centre) / scale
    return means.clamp(*torch.tensor(ends).float())


class Lessons(Fitting):
    """One network of the behaviour function and its critic."""

    KEPT = (*Fitting.KEPT, "spread")

    def __init__(
        self,
        policy: FastPolicy,
        network: Network,
        critic: Critic,
        settings: FastSettings,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(critic, [network], settings, rng)
        self.policy, self.spread = policy, 0.0

    @abstractmethod
    def outputs(self, batch: Batch) -> Tensor:
        """The logits and means with which these lanes act."""

    def loss(self, batch: Batch) -> Tensor:
        """Cross-entropy for choices, and squared error in units of the noise for amounts."""
        distribution, terms = self.policy.distribution(self.outputs(batch), batch), []
        if discrete := distribution.discrete:
            log_probabilities = discrete.log_probabilities.maximum(batch["floor"])
            terms.append(-(batch["probabilities"] * log_probabilities).sum())
            if MASK in batch:
                terms.append(-MASK_WEIGHT * discrete.log_allowed().sum())
        if continuous := distribution.continuous:
            errors = (continuous.mean - batch["mean"]) / continuous.log_std.detach().exp()
            terms.append(errors.square().sum() / 2)
        return sum(terms[1:], terms[0]) / len(batch["action"])

    def recall(self, steps: Arrays, inputs: Iterable[str]) -> tuple[Arrays, Batch]:
        """As `remember`, with the outputs that were `acted` on, and the `inputs` as a batch."""
        acted = in_chunks(self.outputs, tensors({name: steps[name] for name in inputs}))
        steps = self.remember(steps | {"acted": acted.numpy()})
        return steps, tensors({name: steps[name] for name in (*inputs, "acted", "action")})

    def label(
        self,
        batch: Batch,
        advantages: np.ndarray,
        smoothing: float | np.ndarray,
        progress: float,
        ambition: float = 1,
    ) -> Tensor:
        """Give each step its target, and plan the updates. Gives the advantages as z."""
        policy, settings = self.policy, self.settings
        self.spread = max(float(advantages.std()), CALMING * self.spread)
        scaled = (advantages - advantages.mean()) / (self.spread or 1)
        z = torch.tensor(scaled[:, None]).float().clamp(-LARGEST_ADVANTAGE, LARGEST_ADVANTAGE)
        now = policy.distribution(in_chunks(self.outputs, batch), batch)
        step = ambition * settings.ambition * (1 - progress) ** 0.5 * z
        blur = torch.tensor(smoothing + settings.label_smoothing * (1 - progress)).float()
        self.plan(batch | self.targets(now, batch, step, blur))
        return z

    def targets(self, now: Distribution, batch: Batch, step: Tensor, smoothing: Tensor) -> Batch:
        """`now`, moved by `step` times how each action differed from what was then expected."""
        acted, found = self.policy.distribution(batch["acted"], batch), {}
        taken = acted.split(batch["action"])
        if now.discrete and acted.discrete:
            before = now.discrete.probabilities
            chosen = torch.zeros_like(before).scatter_(-1, taken[0].long()[..., None], 1)
            moved = before + step[..., None] * (chosen - acted.discrete.probabilities)
            found["probabilities"] = moved.lerp(now.discrete.uniform(), smoothing.view(-1, 1, 1))
            # A negative target would pay however unlikely its action became, so it stops at 1/e.
            floor = (before + 1e-12).log() - 1
            found["floor"] = torch.where(found["probabilities"] < 0, floor, -torch.inf)
        if now.continuous and acted.continuous:
            means = within_bounds(now.continuous.mean, self.policy.actions)
            found["mean"] = means + MEAN_SPEED * step * (taken[-1] - acted.continuous.mean)
        return found
