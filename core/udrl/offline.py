"""Learning from a log: the paper's rule, and a critic's aid under the best command.

A log's highest returns are often luck, so hindsight alone makes a poor best. Each step is therefore
also shown with what would be left of the best command. There it is pulled towards the action that
a critic values most, and held near the logged one (after Kim et al., 2024, and Fujimoto and Gu,
2021).
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from core.data.collector import COMMAND
from core.data.steps import take
from core.envs.observations import VECTOR, Observations
from core.jobs.checkpoints import Stateful
from core.nn.adam import Adam
from core.nn.encoders import Batch
from core.nn.network import tensors
from core.nn.policy import Distribution
from core.udrl.critic import CONTEXT, VALUES, Critic
from core.udrl.hindsight import misfit
from core.udrl.logged import LoggedEpisodes
from core.udrl.networks import LogPolicy
from core.udrl.presets import LogSettings
from core.udrl.review import Stream, review

SAMPLE = 8_192
"""Steps that stand for the log, and as many for its held-out episodes."""
ROUND_UPDATES = [10, 100, 400, 4_000], [10, 100, 100, 700]
"""By the updates in one pass over the log."""
DRAWN_AHEAD = 10
"""Updates. Drawing their steps one batch at a time would take a fifth of the time."""
FEWEST_ROUNDS, PATIENCE, LEAST_GAIN = 12, 4, 0.004
"""It begins to stop once its latest few rounds took less than this off the held-out loss."""
COOLING = 0.6
"""The learning rate then falls to 0, over this share of the rounds so far."""
STRETCHES, STRETCH_STEPS, REVIEW_EVERY = 64, 128, 100
"""Of the log, from which the critic learns for so many updates."""
CRITIC_SIZES = (64, 64)
DISCOUNT, TRACE_DECAY = 0.99, 0.7
TOP_ROWS = 0.5
"""Steps under the best command, for each with a hindsight label."""
SHARPNESS = 4.0
"""Under the best command, logits are so many times those that fit the log. An operator's slips are
then left out, though actions are drawn."""
AID = 0.6
"""About how far the critic may move an action, in standard deviations of the logged ones."""


class Offline(Stateful):
    KEPT = (
        *("rng", "policy", "critic", "optimiser"),
        *("losses", "last_round", "updates", "waiting", "lessons", "aid"),
    )

    def __init__(
        self,
        policy: LogPolicy,
        observations: Observations,
        episodes: LoggedEpisodes,
        settings: LogSettings,
        rng: np.random.Generator,
    ) -> None:
        self.policy, self.episodes, self.settings, self.rng = policy, episodes, settings, rng
        actions, buffer = policy.actions, episodes.buffer
        self.critic = Critic(observations, CRITIC_SIZES, rng, 1, actions.width)
        self.optimiser = Adam(policy.parameters(), self.critic.parameters())
        self.round_updates = int(np.interp(episodes.ends[-1] / settings.batch_size, *ROUND_UPDATES))
        self.losses: list[float] = []
        """On the held-out episodes, after each round."""
        self.last_round, self.updates = settings.rounds, 0
        self.waiting: list[Batch] = []
        """The next updates' steps: those with hindsight labels, and then those at the best."""
        self.lessons: Batch = {}
        self.aid = 0.0
        """The critic's latest targets, and the weight of its values."""
        self._blunting = torch.where(torch.arange(actions.width) < actions.logits, 1 / SHARPNESS, 1)
        sample, self.held_out = (
            tensors(episodes.in_hindsight(rng, episodes.draw(rng, kind, SAMPLE)))
            for kind in ("any", "held out")
        )
        policy.observe(sample)
        self.critic.network.encoder.observe(sample)
        if policy.budgeted:
            policy.measure_costs(buffer.costs)
        policy.familiar.fit(buffer.steps[VECTOR], sample[VECTOR], self.held_out[VECTOR])

    @property
    def progress(self) -> float:
        """Until it knows when it will stop, as if that were to be settled next."""
        rounds = len(self.losses) + self.updates / self.round_updates
        guess = max(rounds + PATIENCE, 2 * FEWEST_ROUNDS) * (1 + COOLING)
        return rounds / min(self.last_round, guess)

    def finish(self) -> None:
        self.last_round = min(self.last_round, len(self.losses) + 1)

    @property
    def done(self) -> bool:
        return len(self.losses) >= self.last_round

    def update(self) -> float:
        """Gives the loss on hindsight labels."""
        policy, size = self.policy, self.settings.batch_size
        if not self.updates % REVIEW_EVERY:
            self._review()
        self.waiting = self.waiting or self._draw()
        batch = self.waiting.pop()
        shown, top = ({n: x[part] for n, x in batch.items()} for part in np.s_[:size, size:])
        outputs = policy.outputs(batch)
        loss = misfit(policy.distribution(outputs[:size], shown), shown)
        total = loss + TOP_ROWS * self._top_loss(outputs[size:] * self._blunting, top)
        picked = torch.from_numpy(self.rng.integers(len(self.lessons[VALUES]), size=size // 2 + 1))
        total += self.critic.loss({n: x.index_select(0, picked) for n, x in self.lessons.items()})
        rate = self.settings.learning_rate * self._heat()
        self.optimiser.descend(total, rate, rate)
        self.updates = (self.updates + 1) % self.round_updates
        if not self.updates:
            self._end_round()
        return loss.item()

    def _draw(self) -> list[Batch]:
        episodes, rng, size = self.episodes, self.rng, self.settings.batch_size
        shown = episodes.in_hindsight(rng, episodes.draw(rng, "any", DRAWN_AHEAD * size))
        count = DRAWN_AHEAD * math.ceil(TOP_ROWS * size)
        top = episodes.at_best(rng, episodes.draw(rng, "favoured", count))
        columns = {
            name: np.hstack(
                [x[name].reshape(DRAWN_AHEAD, -1, x[name].shape[1]) for x in (shown, top)]
            )
            for name in (VECTOR, COMMAND, "action")
        }
        return [tensors(take(columns, update)) for update in range(DRAWN_AHEAD)]

    def _top_loss(self, outputs: Tensor, batch: Batch) -> Tensor:
        distribution = self.policy.distribution(outputs, batch)
        if distribution.continuous:
            distribution.continuous.log_std = distribution.continuous.log_std.detach()
        weights = self.optimiser.groups[1]
        for each in weights:  # the critic is to judge the action, not to flatter it
            each.requires_grad = False
        values = self.critic(batch | {CONTEXT: self._expected(distribution)})
        for each in weights:
            each.requires_grad = True
        return misfit(distribution, batch) - self.aid * values.mean()

    def _expected(self, distribution: Distribution) -> Tensor:
        """The policy's actions, as the critic takes them."""
        parts = []
        if distribution.discrete:
            parts.append(distribution.discrete.log_probabilities.exp().flatten(1))
        if distribution.continuous:
            parts.append(distribution.continuous.mean.clamp(-1, 1))
        return torch.cat(parts, 1)

    def _taken(self, rows: Tensor) -> Tensor:
        actions = self.policy.actions
        choices, amounts = rows.tensor_split([actions.parts], 1)
        codes = one_hot(choices.long(), max(actions.options, 1)).flatten(1)
        return torch.cat([codes, amounts], 1)

    @torch.no_grad()
    def _review(self) -> None:
        """New targets: λ-returns along the log that go on as the best command would."""
        episodes, rng = self.episodes, self.rng
        firsts = episodes.draw(rng, "favoured", STRETCHES)[:, None]
        rows = (firsts + np.arange(STRETCH_STEPS + 1)) % episodes.ends[-1]
        steps, following = (episodes.at_best(rng, x.ravel()) for x in (rows[:, :-1], rows[:, -1]))
        batch, after = tensors(steps), tensors(following)
        for each in (batch, after):
            each[CONTEXT] = self._expected(self.policy(each))
        stream = Stream(steps["reward"], steps["final"], DISCOUNT, TRACE_DECAY)
        review(self.critic, batch, after, steps["ended"], [stream])
        self.lessons = {VECTOR: batch[VECTOR], VALUES: batch[VALUES]}
        self.lessons[CONTEXT] = self._taken(batch["action"])
        gaps = (self.critic(batch) - self.critic(self.lessons)).std().item()
        self.aid = AID * min(len(self.losses) / PATIENCE, 1) / (gaps + 1e-6)

    def _heat(self) -> float:
        left = self.last_round - len(self.losses) - self.updates / self.round_updates
        return min(left / (self.last_round * COOLING / (1 + COOLING)), 1)

    @torch.no_grad()
    def _end_round(self) -> None:
        losses = self.losses
        losses.append(misfit(self.policy(self.held_out), self.held_out).item())
        stalled = min(losses[:-PATIENCE], default=np.inf) - min(losses) < LEAST_GAIN
        if stalled and len(losses) >= FEWEST_ROUNDS:
            self.last_round = min(self.last_round, round(len(losses) * (1 + COOLING)))
