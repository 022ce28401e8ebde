"""How the fast preset learns to do its best. An action serves by earning more than was expected."""

import numpy as np
import torch
from torch import Tensor

from core.data.simulators import Setup
from core.envs.observations import Arrays
from core.nn.encoders import Batch
from core.nn.network import tensors
from core.nn.policy import FIRST_STD, Policy
from core.udrl.critic import CONTEXT, LEFT, Critic
from core.udrl.fast_policy import LEAST_STD, FastPolicy
from core.udrl.fitting import OWN
from core.udrl.lessons import Lessons
from core.udrl.presets import FastSettings
from core.udrl.review import Stream, review

STD_SPEED, STD_ROUNDS = 0.5, 200
"""How far the log noise follows a round's evidence, in a job of up to so many rounds. A longer
job follows more slowly, or it would stop exploring with most of its budget left."""
STD_FALL = 6.0
"""The most that the log noise may fall in a job, at an even pace. The mean needs it to move."""
FORESIGHT = 200
"""Steps. The critic is hardly told of a time limit that is much further off."""
IMITATION_STD = 0.2
"""The least noise to go on with."""
IMITATION_EFFORT = 8
"""Another agent's answers have no noise in them, so they bear so many times more updates."""


class Earning(Lessons):
    def __init__(
        self, policy: FastPolicy, setup: Setup, settings: FastSettings, rng: np.random.Generator
    ) -> None:
        context = 1 + policy.budget_width
        critic = Critic(setup.observations, settings.hidden_sizes, rng, 1, context)
        super().__init__(policy, policy.best, critic, settings, rng)
        self.setup = setup

    def outputs(self, batch: Batch) -> Tensor:
        return self.policy.best_outputs(batch)

    def study(
        self,
        steps: Arrays,
        following: Arrays,
        smoothing: float,
        progress: float,
        model: Policy | None,
    ) -> None:
        """Of its OWN steps, in any lane. `following` is what each lane sees next.

        A `model` is imitated.
        """
        settings, after = self.settings, tensors(following)
        steps, batch = self.recall(steps, following)
        for each in (batch, after):
            ahead = torch.expm1(-each[LEFT] / FORESIGHT) / np.expm1(-self.setup.longest / FORESIGHT)
            each[CONTEXT] = torch.cat([4 * ahead - 3, *self.policy.budget_features(each)], 1)
        # A restart is not valued as an ending, or it would be a way out of every cost to come.
        # A delayed reward is all there is, so nothing is to come after it.
        final = steps["ended" if settings.delayed_reward else "terminated"] & ~steps["rescued"]
        final |= steps["ended"] & (steps[LEFT][:, 0] <= 1)
        gains = steps["gain"] - steps["penalty"]
        stream = Stream(gains, final, settings.discount, settings.trace_decay)
        own = steps[OWN]
        [advantages] = review(self.critic, batch, after, steps["ended"], [stream], own)
        batch, advantages = self.own_rows(batch, own), advantages[own]
        if model:
            still = torch.zeros(1, 1)
            shown = self.targets(model.in_chunks(batch), batch, still, still)
            self.plan(batch | shown, IMITATION_EFFORT)
            self.policy.log_std.copy_(model.log_std.clamp(np.log(IMITATION_STD), np.log(FIRST_STD)))
        else:
            z = self.label(batch, advantages, smoothing, progress)
            usual = steps["latest"] & (steps[LEAST_STD][:, 0] == 0)
            self._adapt_noise(batch, z, usual[own], progress)

    def _adapt_noise(self, batch: Batch, z: Tensor, own: np.ndarray, progress: float) -> None:
        """More where large draws did well, by the `own` steps: those that had today's noise."""
        acted = self.policy.distribution(batch["acted"], batch)
        if acted.continuous and own.any():
            noise = acted.continuous.noise(acted.split(batch["action"])[-1])[own]
            evidence = ((z[own] - z[own].mean()) * (noise.square() - 1)).mean(0)
            rounds = self.settings.total_steps / self.settings.steps_per_round
            log_std = self.policy.log_std
            least = log_std.clamp(max=np.log(FIRST_STD) - STD_FALL * progress)
            log_std.add_(STD_SPEED * min(STD_ROUNDS / rounds, 1) * evidence).clamp_(min=least)
