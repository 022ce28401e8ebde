"""The student: PPO (Schulman et al., 2017) on reward less priced costs.

A cohort of students learns in each tensor operation, and no gradient passes between them. A
rollout's arrays are [students, steps, ...], with one lane's steps after another's.
"""

from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from core.cisr.agent import StudentPolicy
from core.cisr.student.caution import Caution
from core.cisr.student.rewards import Rewards
from core.cisr.student.settings import Student
from core.envs.actions import MASK, Actions
from core.envs.lake.env import Lake
from core.envs.observations import VECTOR, Arrays, Observations
from core.jobs.checkpoints import Stateful
from core.nn.adam import Adam
from core.nn.advantages import advantages
from core.nn.encoders import Batch
from core.nn.layers import tanh
from core.nn.network import Network, in_chunks, tensors
from core.nn.policy import FIRST_STD, MASK_WEIGHT

ADAM_EPSILON = 1e-6
STD_SPEED = 3
"""A multiple of the learning rate. At the network's own, the noise could hardly halve in a job."""
LEAST_STD = 150
"""In learning rates. With less noise, updates leap beyond all that the student has tried."""


class Students(Stateful):
    KEPT: ClassVar[tuple[str, ...]] = (
        "policy",
        "critic",
        "optimiser",
        "rewards",
        "caution",
        "rollout",
        "following",
    )

    def __init__(
        self,
        settings: Student,
        count: int,
        observations: Observations,
        actions: Actions,
        lake: Lake | None,
        cost_limit: float | None,
        rng: np.random.Generator,
    ) -> None:
        self.settings, self.count, self.lake, self.rng = settings, count, lake, rng
        hidden, cohort = settings.hidden, (count,)
        self.policy = StudentPolicy(observations, actions, hidden, rng, cohort)
        self.critic = Network(observations, [*hidden, 1], tanh, rng, cohort=cohort)
        weights = [each for each in self.policy.parameters() if each is not self.policy.log_std]
        groups = weights, [self.policy.log_std], self.critic.parameters()
        self.optimiser = Adam(*groups, epsilon=ADAM_EPSILON)
        self.rewards = Rewards(settings, count, observations, cost_limit)
        self.caution = Caution(lake, count) if lake and settings.caution else None
        self.rollout: Batch = {}
        self.following: Batch = {}
        """What each lane sees after the rollout."""

    def review(
        self, rollout: Arrays, following: Arrays, allowances: np.ndarray, progress: float
    ) -> None:
        """Take in a new rollout, and work out the rewards to learn from."""
        if self.caution:
            self.caution.observe(rollout)
        rewards = self.rewards.shape(rollout, following, allowances, progress)
        kept = (*following, "action", "terminated", "ended")
        batch = tensors({name: rollout[name] for name in kept} | {"reward": rewards})
        if not self.lake:
            batch["restarted"] = torch.from_numpy(rollout["terminated"] & rollout["rescued"])
        with torch.no_grad():
            batch["log_probability"] = self._judge(batch)[0]
            for network in (self.policy.network, self.critic):
                network.encoder.observe(batch)
        self.rollout, self.following = batch, tensors(following)

    def learn(self, progress: float) -> None:
        """One epoch. The advantages are estimated afresh for each."""
        settings = self.settings
        fade = 1 - progress if settings.anneal else 1.0
        rate, value_rate = settings.learning_rate * fade, settings.value_learning_rate * fade
        for batch in self._minibatches(self.rollout | self._targets()):
            log_probability, bonus = self._judge(batch, settings.entropy * fade)
            log_ratio = log_probability - batch["log_probability"]
            surrogate = self._surrogate(log_ratio, batch["advantage"])
            value_errors = (self._values(batch) - batch["return"]).square() / 2
            loss = (value_errors - surrogate - bonus).sum() / surrogate.shape[1]
            self.optimiser.descend(loss, rate, STD_SPEED * rate, value_rate)
        least_std = min(LEAST_STD * rate, FIRST_STD)
        self.policy.log_std.data.clamp_(min=np.log(least_std))

    def _surrogate(self, log_ratio: Tensor, advantage: Tensor) -> Tensor:
        ratio, clip = log_ratio.clamp(max=20).exp(), self.settings.clip
        return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)

    def _judge(self, batch: Batch, entropy_weight: float = 0) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and what is added to the objective in its state."""
        if self.lake:  # it has fewer cells than the rollout has steps, so look the steps up
            cells, table = batch[VECTOR][..., 0].long(), self.policy.table()
            places = cells * table.logits.shape[-1] + batch["action"][..., 0].long()
            bonus = (entropy_weight * table.entropy()).gather(1, cells)
            return table.log_probabilities.flatten(1).gather(1, places), bonus
        distribution = self.policy.in_chunks(batch)
        bonus = entropy_weight * distribution.entropy()
        if distribution.discrete and MASK in batch:
            bonus = bonus + MASK_WEIGHT * distribution.discrete.log_allowed()
        return distribution.log_probability(batch["action"]), bonus

    def _values(self, batch: Batch) -> Tensor:
        return in_chunks(self.critic, batch, 1)[..., 0] + self.settings.optimism

    @torch.no_grad()
    def _targets(self) -> Batch:
        settings, rollout = self.settings, self.rollout
        values, lanes = self._values(rollout), self.count * settings.lanes
        final = rollout["terminated"]
        if "restarted" in rollout:
            # A restart forfeits the gains to come, but is no escape from the losses.
            final = final & ~(rollout["restarted"] & (values < 0))
        rewards, expected, terminated, ended = (
            column.numpy().reshape(lanes, -1)
            for column in (rollout["reward"], values, final, rollout["ended"])
        )
        last = self._values(self.following).numpy().ravel()
        decays = settings.discount, settings.gae_lambda
        found = advantages(rewards, expected, last, terminated, ended, *decays).reshape(
            values.shape
        )
        spread = np.maximum(found.std(1, keepdims=True), settings.advantage_floor)
        standard = (found - found.mean(1, keepdims=True)) / spread
        return tensors({"advantage": standard, "return": values.numpy() + found})

    def _minibatches(self, batch: Batch) -> list[Batch]:
        if self.settings.minibatches == 1:
            return [batch]
        order = torch.from_numpy(self.rng.permutation(batch["action"].shape[1]))
        parts = order.tensor_split(min(self.settings.minibatches, len(order)))
        return [{name: x.index_select(1, rows) for name, x in batch.items()} for rows in parts]

    def reprice(self, progress: float) -> None:
        """Twice a unit, between rollouts."""
        self.rewards.multipliers.update(progress)
        if self.caution:
            weight = self.settings.caution * self.settings.strictness(progress)
            self.policy.offsets.copy_(torch.from_numpy(-weight * self.caution.risks()))

    def weights(self, student: int) -> dict[str, Tensor]:
        """One student's, for a `StudentPolicy` with no cohort."""
        return {name: each[student].clone() for name, each in self.policy.state_dict().items()}
