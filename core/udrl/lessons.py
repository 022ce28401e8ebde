"""The fast preset's supervised learning: a target for each step, and a network fitted to them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from math import ceil

import numpy as np
import torch
from torch import Tensor

from core.data.steps import concatenate, take
from core.envs.actions import MASK, Actions
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful
from core.nn.adam import Adam
from core.nn.encoders import Batch
from core.nn.network import Network, in_chunks, tensors
from core.nn.policy import MASK_WEIGHT, Distribution
from core.udrl.critic import VALUES, Critic
from core.udrl.networks import FastPolicy
from core.udrl.presets import WINDOW_BYTES, FastSettings

LARGEST_ADVANTAGE = 3.0
"""In standard deviations, so that one rare event cannot be all that a round teaches."""
CRITIC_SPEED = 2.0
"""The critic's learning rate as a multiple of the policy's, whose changes it has to follow."""
MEAN_SPEED = 0.5
"""How far a continuous action's mean follows `ambition`."""


def within_bounds(means: Tensor, actions: Actions) -> Tensor:
    """Far beyond its bound, a mean would give the same action whatever the noise, and so stay."""
    scale = np.where(actions.scale > 0, actions.scale, 1)
    ends = (np.stack([actions.low, actions.high]) - actions.centre) / scale
    return means.clamp(*torch.tensor(ends).float())


class Lessons(Stateful, ABC):
    """One network of the behaviour function and its critic, fitted to their latest steps."""

    KEPT = ("critic", "optimiser", "window", "rows", "minibatches")

    def __init__(
        self,
        policy: FastPolicy,
        network: Network,
        critic: Critic,
        settings: FastSettings,
        rng: np.random.Generator,
    ) -> None:
        self.policy, self.network, self.critic = policy, network, critic
        self.settings, self.rng = settings, rng
        self.optimiser = Adam(network.parameters(), critic.parameters())
        self.window: list[Arrays] = []
        """The latest rounds' steps, with the outputs that they were `acted` on with."""
        self.rows: Batch = {}
        self.minibatches = torch.zeros(0, 0, dtype=torch.long)
        """The `rows` for each of the round's remaining updates."""

    @abstractmethod
    def outputs(self, batch: Batch) -> Tensor:
        """The logits and means with which these lanes act."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor: ...

    def recall(self, steps: Arrays, inputs: Iterable[str], rounds: int) -> tuple[Arrays, Batch]:
        """Add a round's steps to a window that holds as many as so many whole `rounds` have.

        Gives all that are in it, one lane's after another's, and their `inputs` as a batch.
        """
        acted = in_chunks(self.outputs, tensors({name: steps[name] for name in inputs}))
        steps = steps | {"acted": acted.numpy(), "latest": np.ones(len(acted), bool)}
        kept = min(
            round(rounds * self.settings.steps_per_round / len(acted)),
            WINDOW_BYTES // sum(column.nbytes for column in steps.values()),
        )
        # Rounds from before an environment's first mask are dropped.
        older = [old for old in self.window if old.keys() == steps.keys()]
        for old in older:
            old["latest"][:] = False
        self.window = [*older, steps][-max(kept, 1) :]
        steps = concatenate(self.window)
        steps = take(steps, steps["lane"].argsort(kind="stable"))
        return steps, tensors({name: steps[name] for name in (*inputs, "acted", "action")})

    def label(
        self, batch: Batch, advantages: np.ndarray, smoothing: float | np.ndarray, progress: float
    ) -> Tensor:
        """Give each step its target, and plan the updates. Gives the advantages as z."""
        policy, settings = self.policy, self.settings
        scaled = (advantages - advantages.mean()) / (advantages.std() or 1)
        z = torch.tensor(scaled[:, None]).float().clamp(-LARGEST_ADVANTAGE, LARGEST_ADVANTAGE)
        now = policy.distribution(in_chunks(self.outputs, batch), batch)
        step = settings.ambition * (1 - progress) ** 0.5 * z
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

    def misfit(self, outputs: Tensor, batch: Batch) -> Tensor:
        """Cross-entropy for choices, and squared error in units of the noise for amounts."""
        distribution, terms = self.policy.distribution(outputs, batch), []
        if discrete := distribution.discrete:
            log_probabilities = discrete.log_probabilities.maximum(batch["floor"])
            terms.append(-(batch["probabilities"] * log_probabilities).sum())
            if MASK in batch:
                terms.append(-MASK_WEIGHT * discrete.log_allowed().sum())
        if continuous := distribution.continuous:
            errors = (continuous.mean - batch["mean"]) / continuous.log_std.detach().exp()
            terms.append(errors.square().sum() / 2)
        return sum(terms[1:], terms[0]) / len(outputs)

    def plan(self, rows: Batch, effort: int = 1) -> None:
        """Share the rows out among as many updates as the latest round's steps are worth."""
        count, latest = len(rows[VALUES]), len(self.window[-1]["lane"])
        size = min(self.settings.batch_size, count)
        updates = ceil(self.settings.replay_ratio * effort * latest / size)
        passes = [self.rng.permutation(count) for _ in range(ceil(updates * size / count))]
        self.minibatches = torch.tensor(np.concatenate(passes)[: updates * size]).view(-1, size)
        self.rows = rows
        # Not before the labels: a change of units upsets a network until it is fitted again.
        for network in (self.network, self.critic.network):
            network.encoder.observe(rows)

    def update(self, progress: float) -> float:
        """Gives the behaviour function's loss."""
        picked, self.minibatches = self.minibatches[0], self.minibatches[1:]
        batch = {name: column.index_select(0, picked) for name, column in self.rows.items()}
        self.rows = self.rows if len(self.minibatches) else {}
        loss, rate = self.loss(batch), self.settings.learning_rate * (1 - progress)
        self.optimiser.descend(loss + self.critic.loss(batch), rate, CRITIC_SPEED * rate)
        return loss.item()
