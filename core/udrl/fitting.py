"""A round's updates, on the steps of the latest rounds."""

from abc import ABC, abstractmethod
from math import ceil
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from core.data.steps import concatenate, take
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful
from core.nn.adam import Adam
from core.nn.encoders import Batch
from core.nn.network import Network
from core.udrl.critic import VALUES, Critic
from core.udrl.presets import WINDOW_BYTES, WINDOW_ROUNDS, FastSettings

OWN = "own"
"""Flags the steps that are to be learned from."""
CRITIC_SPEED = 2.0
"""A critic's learning rate as a multiple of the policy's, whose changes it has to follow."""


class Fitting(Stateful, ABC):
    """Of a critic, and of any networks that it judges."""

    KEPT: ClassVar[tuple[str, ...]] = ("critic", "optimiser", "window", "rows", "minibatches")

    def __init__(
        self,
        critic: Critic,
        judged: list[Network],
        settings: FastSettings,
        rng: np.random.Generator,
    ) -> None:
        self.critic, self.judged, self.settings, self.rng = critic, judged, settings, rng
        self.optimiser = Adam(critic.parameters(), *(each.parameters() for each in judged))
        self.window: list[Arrays] = []
        self.rows: Batch = {}
        self.minibatches = torch.zeros(0, 0, dtype=torch.long)
        """The `rows` for each of the round's remaining updates."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """Of the judged networks."""

    def remember(self, steps: Arrays) -> Arrays:
        """Add a round's steps to a window that holds as many as WINDOW_ROUNDS whole rounds have.

        Gives all that are in it, one lane's after another's.
        """
        steps = steps | {"latest": np.ones(len(steps[OWN]), bool)}
        kept = min(
            round(WINDOW_ROUNDS * self.settings.steps_per_round / len(steps[OWN])),
            WINDOW_BYTES // sum(column.nbytes for column in steps.values()),
        )
        # Rounds from before an environment's first mask are dropped.
        older = [old for old in self.window if old.keys() == steps.keys()]
        for old in older:
            old["latest"][:] = False
        self.window = [*older, steps][-max(kept, 1) :]
        steps = concatenate(self.window)
        return take(steps, steps["lane"].argsort(kind="stable"))

    def plan(self, rows: Batch, effort: float = 1) -> None:
        """Share the rows out among as many updates as the latest round's own steps are worth."""
        count, latest = len(rows[VALUES]), np.count_nonzero(self.window[-1][OWN])
        size = min(self.settings.batch_size, count)
        updates = ceil(self.settings.replay_ratio * effort * latest / size)
        passes = [self.rng.permutation(count) for _ in range(ceil(updates * size / count))]
        self.minibatches = torch.tensor(np.concatenate(passes)[: updates * size]).view(-1, size)
        self.rows = rows
        # Not before the labels: a change of units upsets a network until it is fitted again.
        for network in (*self.judged, self.critic.network):
            network.encoder.observe(rows)

    @staticmethod
    def own_rows(batch: Batch, own: np.ndarray) -> Batch:
        rows = torch.from_numpy(own.nonzero()[0])
        return batch if own.all() else {k: x.index_select(0, rows) for k, x in batch.items()}

    def update(self, progress: float) -> float:
        """Gives the `loss`."""
        picked, self.minibatches = self.minibatches[0], self.minibatches[1:]
        batch = {name: column.index_select(0, picked) for name, column in self.rows.items()}
        self.rows = self.rows if len(self.minibatches) else {}
        loss, rate = self.loss(batch), self.settings.learning_rate * (1 - progress)
        rates = CRITIC_SPEED * rate, *[rate] * len(self.judged)
        self.optimiser.descend(loss + self.critic.loss(batch), *rates)
        return loss.item()
