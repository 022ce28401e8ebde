"""Learning from a log: the paper's rule, and a critic's aid under the best command.

A log's highest returns are often luck, so hindsight alone makes a poor best. Each step is therefore
also shown with what would be left of the best command. There it is pulled towards the action that
a critic values most, and held near the logged one (after Kim et al., 2024, and Fujimoto and Gu,
2021).
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from core.data.collector import COMMAND
from core.data.steps import take
from core.envs.observations import VECTOR, Arrays, Observations
from core.jobs.checkpoints import Stateful
from core.nn.adam import Adam
from core.nn.encoders import Batch
from core.nn.network import tensors
from core.udrl.critic import CONTEXT, VALUES, Critic, Stream
from core.udrl.hindsight import SLACK, ReplayBuffer, misfit
from core.udrl.networks import LogPolicy
from core.udrl.presets import LogSettings

HELD_OUT_SHARE, HELD_OUT_ROWS = 0.1, 8_192
ROUND_UPDATES = [10, 100, 400, 4_000], [10, 100, 100, 1_000]
"""By the updates in one pass over the log."""
FEWEST_ROUNDS, PATIENCE, LEAST_GAIN = 12, 4, 0.004
"""It begins to stop once its latest few rounds took less than this off the held-out loss."""
COOLING = 0.6
"""The learning rate then falls to 0, over this share of the rounds so far."""
STRETCHES, STRETCH_STEPS, REVIEW_EVERY = 64, 128, 100
"""Of the log, from which the critic learns for so many updates."""
CRITIC_SIZES = (64, 64)
DISCOUNT, TRACE_DECAY = 0.99, 0.7
TRUSTED = 0.1, 0.9
"""The quantiles of the returns between which commands are in range. Beyond them lies luck."""
LEAST_KEPT = 0.25
"""A budget is in range if this share of the episodes kept to it."""
BEST_SHARE = 0.05
"""The best command is the mean of this share of the episodes."""
TOP_ROWS = 0.5
"""Steps under the best command, for each with a hindsight label."""
FAVOUR = 7.0
"""Those are e to this power times likelier to be from the best episode than from the worst."""
ABOVE = 0.3
"""They are shown with commands up to so many standard deviations of the returns above it."""
SHARPNESS = 4.0
"""Under the best command, logits are so many times those that fit the log. An operator's slips are
then left out, though actions are drawn."""
AID = 0.6
"""About how far the critic may move an action, in standard deviations of the logged ones."""


class Offline(Stateful):
    """The `buffer`'s steps also say whether each `ended` its episode, and was `final`."""

    KEPT = ("rng", "policy", "critic", "optimiser", "losses", "last_round", "updates", "lessons")

    def __init__(
        self,
        policy: LogPolicy,
        observations: Observations,
        buffer: ReplayBuffer,
        settings: LogSettings,
        rng: np.random.Generator,
    ) -> None:
        self.policy, self.buffer, self.settings, self.rng = policy, buffer, settings, rng
        self.critic = Critic(observations, CRITIC_SIZES, rng, 1, policy.actions.width)
        self.optimiser = Adam(policy.parameters(), self.critic.parameters())
        lengths, self.ends = buffer.lengths, buffer.lengths.cumsum()
        self.few = max(round(BEST_SHARE * len(lengths)), 1)
        best = np.argsort(-buffer.returns, kind="stable")[: self.few]
        self.best = [float(buffer.returns[best].mean()), float(np.median(lengths[best]).round())]
        self.ample = float(np.quantile(buffer.costs[best], 0.9) * (1 + SLACK))
        """A budget that leaves room for its best."""
        held_out = rng.permutation(len(lengths)) < max(HELD_OUT_SHARE * len(lengths), 1)
        self.rows, others = (np.flatnonzero(np.repeat(x, lengths)) for x in (~held_out, held_out))
        ranks = buffer.returns.argsort(kind="stable").argsort() / len(lengths)
        self.favour = (np.exp(FAVOUR * ranks) * lengths * ~held_out).cumsum()
        self.held_out = tensors(self._labelled(rng.choice(others, HELD_OUT_ROWS)))
        self.round_updates = int(np.interp(len(self.rows) / settings.batch_size, *ROUND_UPDATES))
        self.losses: list[float] = []
        """On the held-out episodes, after each round."""
        self.last_round, self.updates = settings.rounds, 0
        self.lessons: Batch = {}
        """The round's steps for the critic, with its targets."""
        sample = tensors(self._labelled(rng.choice(self.rows, 4 * HELD_OUT_ROWS)))
        policy.observe(sample)
        self.critic.network.encoder.observe(sample)
        if policy.budgeted:
            policy.measure_costs(buffer.costs)
        policy.familiar.fit(buffer.steps[VECTOR], sample[VECTOR], self.held_out[VECTOR])

    def _labelled(self, rows: np.ndarray) -> Arrays:
        last = self.ends[self.ends.searchsorted(rows, "right")] - 1
        return self.buffer.labelled(self.rng, rows, last)

    def _favoured(self, count: int) -> np.ndarray:
        """Rows, mostly of the better episodes."""
        episodes = self.favour.searchsorted(self.favour[-1] * self.rng.random(count), "right")
        return self.ends[episodes] - 1 - self.rng.integers(self.buffer.lengths[episodes])

    def _at_best(self, rows: np.ndarray) -> Arrays:
        """These steps, with what their episodes had left of the best command or a higher one."""
        batch, episodes = take(self.buffer.steps, rows), self.ends.searchsorted(rows, "right")
        returns, lengths = self.buffer.returns, self.buffer.lengths[episodes]
        to_come = self.buffer.steps["earned"][self.ends[episodes] - 1] - batch["earned"]
        earned = returns[episodes] - to_come - batch["reward"]
        desired = self.best[0] + ABOVE * returns.std() * self.rng.random(len(rows))
        horizons = (self.best[1] - (rows - self.ends[episodes] + lengths)).clip(1)
        command = [desired - earned, horizons]
        if self.policy.budgeted:
            ample = self.ample * horizons / self.best[1] / self.rng.random(len(rows)).clip(1e-3)
            command.append(np.where(self.rng.random(len(rows)) < 0.5, ample, np.inf))
        return batch | {COMMAND: np.stack(command, 1, dtype=np.float32)}

    def ladder(self, rungs: int) -> np.ndarray:
        """Returns that many episodes earned, and then the best."""
        returns = np.unique(np.quantile(self.buffer.returns, np.linspace(*TRUSTED, rungs - 1)))
        lower = self.buffer.ladder(returns[returns < self.best[0]], self.few)
        return np.vstack([lower, self.best])

    def frontier(self, rungs: int) -> np.ndarray:
        """Under a tight budget, what a good share of the episodes that kept to it earned."""
        rows = self.buffer.frontier(np.linspace(LEAST_KEPT, 1, rungs), 3 * self.few)
        loose = np.maximum(rows[:, 2].max(), self.ample)
        return np.vstack(
            [rows[rows[:, 2] < self.ample], [*self.best, self.ample], [*self.best, loose]]
        )

    def remaining_range(self) -> tuple[float, float]:
        """Of the returns that it was shown part-way through episodes."""
        earned = self.buffer.steps["earned"]
        before = earned - self.buffer.steps["reward"]
        ends = [
            bound.reduceat(before, self.ends - self.buffer.lengths)
            for bound in (np.maximum, np.minimum)
        ]
        least, most = (earned[self.ends - 1] - each for each in ends)
        return float(least.min()), float(
            (most + (self.best[0] - self.buffer.returns).clip(0)).max()
        )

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
        rows = self.rows[self.rng.integers(len(self.rows), size=size)]
        shown, top = (
            tensors(self._labelled(rows)),
            tensors(self._at_best(self._favoured(int(size * TOP_ROWS)))),
        )
        outputs = policy.outputs({n: torch.cat([shown[n], top[n]]) for n in (VECTOR, COMMAND)})
        loss = misfit(policy.distribution(outputs[:size], shown), shown)
        picked = torch.from_numpy(self.rng.integers(len(self.lessons[VALUES]), size=size // 2))
        critic_loss = self.critic.loss({n: column[picked] for n, column in self.lessons.items()})
        total = loss + TOP_ROWS * self._top_loss(outputs[size:], top) + critic_loss
        rate = self.settings.learning_rate * self._heat()
        self.optimiser.descend(total, rate, rate)
        self.updates = (self.updates + 1) % self.round_updates
        if not self.updates:
            self._end_round()
        return loss.item()

    def _top_loss(self, outputs: Tensor, batch: Batch) -> Tensor:
        actions = self.policy.actions
        blunting = torch.where(torch.arange(actions.width) < actions.logits, 1 / SHARPNESS, 1)
        blunted = self.policy.distribution(outputs * blunting, batch)
        if blunted.continuous:
            blunted.continuous.log_std = blunted.continuous.log_std.detach()
        self.critic.requires_grad_(False)
        values = self.critic(batch | {CONTEXT: self._expected(outputs * blunting, batch)})
        gaps = values.detach() - self.critic(batch | {CONTEXT: self._taken(batch["action"])})
        self.critic.requires_grad_(True)
        aid = AID * min(len(self.losses) / PATIENCE, 1)
        return misfit(blunted, batch) - aid * values.mean() / (gaps.std() + 1e-6)

    def _expected(self, outputs: Tensor, batch: Batch) -> Tensor:
        """The policy's actions, as the critic takes them."""
        distribution, parts = self.policy.distribution(outputs, batch), []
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
        firsts = self._favoured(STRETCHES)[:, None]
        rows = (firsts + np.arange(STRETCH_STEPS + 1)) % self.ends[-1]
        steps, following = self._at_best(rows[:, :-1].ravel()), self._at_best(rows[:, -1])
        batch, after = tensors(steps), tensors(following)
        for each in (batch, after):
            each[CONTEXT] = self._expected(self.policy.outputs(each), each)
        stream = Stream(steps["reward"], steps["final"], DISCOUNT, TRACE_DECAY)
        self.critic.review(batch, after, steps["ended"], [stream])
        self.lessons = {name: batch[name] for name in (VECTOR, VALUES)}
        self.lessons[CONTEXT] = self._taken(batch["action"])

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
