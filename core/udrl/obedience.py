"""How the fast preset learns commands below its best.

A critic predicts the return and the steps that are still to come, and so how the command will be
missed. An action serves by making those misses smaller, and by not failing where it need not.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from core.data.collector import COMMAND
from core.data.simulators import Setup
from core.envs.observations import Arrays
from core.nn.encoders import Batch
from core.nn.network import in_chunks, tensors
from core.udrl.commands import Commands
from core.udrl.critic import CONTEXT, LEFT, Critic, Stream
from core.udrl.lessons import Lessons
from core.udrl.networks import COMMAND_FEATURES, FastPolicy, mixed_by
from core.udrl.presets import FastSettings

RETURN, LENGTH, SOON, PENALTIES = STREAMS = range(4)
SOON_DISCOUNT = 0.98
"""An action is judged by what it earns soon. On the whole return it has little effect, since an
obedient agent makes up for it later."""
TRACE_DECAY = 0.95
NEAR_ENOUGH = 0.02
"""Misses under this share of a command's scale count for less."""
FAILURE_COST = 0.5
"""As a share of the range of returns, where as little has been earned with no failure."""
OVERSHOOT_SMOOTHING = 0.3
"""An agent that is sure of its choices gets no hint of how to earn less, until it is blurred."""
GATE_WEIGHT = 0.6
"""In the loss, of telling the top command's steps from the others'."""
GATE_LEAN = torch.tensor(3.0)
"""How much more a top step counts there. Where the two look alike, the agent does its best."""
AT_TOP = "top."


class Obedience(Lessons):
    def __init__(
        self,
        policy: FastPolicy,
        setup: Setup,
        commands: Commands,
        settings: FastSettings,
        rng: np.random.Generator,
    ) -> None:
        context = policy.budget_width + COMMAND_FEATURES + 1
        critic = Critic(setup.observations, settings.hidden_sizes, rng, len(STREAMS), context)
        super().__init__(policy, policy.lower, critic, settings, rng)
        self.setup, self.commands = setup, commands

    def outputs(self, batch: Batch) -> Tensor:
        return self.policy.outputs(batch)

    def study(self, steps: Arrays, following: Arrays, top: Batch, progress: float) -> None:
        """`following` is what each of the lanes sees next, and `top` the other lanes' steps."""
        policy, commands, after = self.policy, self.commands, tensors(following)
        steps, batch = self.recall(steps, following, rounds=1)
        for each in (batch, after):
            left = 2 * each[LEFT] / self.setup.longest - 1
            each[CONTEXT] = torch.cat([*policy.command_features(each), left], 1)
        (size, usual), (desired, horizon) = commands.scales(), steps["asked"].T[:2]
        ended = steps["ended"]
        needless = steps["failed"] & (desired >= commands.least_unfailed)
        penalties = steps["penalty"] / size + FAILURE_COST * needless
        streams = [
            Stream(steps["reward"], ended, 1, TRACE_DECAY),
            Stream(np.ones(len(ended)), ended, 1, TRACE_DECAY),
            Stream(steps["gain"], ended, SOON_DISCOUNT, TRACE_DECAY),
            Stream(penalties, ended & ~steps["rescued"], self.settings.discount, TRACE_DECAY),
        ]
        expected, advantages = self.critic.review(batch, after, ended, streams)

        scales = np.stack([np.full_like(horizon, size), horizon.clip(usual / 2)])
        misses = (steps[COMMAND].T[:2] - expected[[RETURN, LENGTH]]) / scales
        remaining = misses - advantages[[SOON, LENGTH]] / scales
        nearer = np.hypot(misses, NEAR_ENOUGH) - np.hypot(remaining, NEAR_ENOUGH)
        weights = [1, 0 if commands.fixed_length else self.settings.horizon_weight]
        smoothing = OVERSHOOT_SMOOTHING * (-misses[0]).clip(0, 1)

        # Beside each step stands one at the top command, which the gate must tell from it.
        beside = torch.tensor(self.rng.integers(len(top[COMMAND]), size=len(ended)))
        batch["best"] = in_chunks(policy.best_outputs, batch)
        batch |= {AT_TOP + name: top[name][beside] for name in following}
        self.label(batch, weights @ nearer - advantages[PENALTIES], smoothing, progress)

    def loss(self, batch: Batch) -> Tensor:
        inputs = [name for name in batch if AT_TOP + name in batch]
        both = {name: torch.cat([batch[name], batch[AT_TOP + name]]) for name in inputs}
        (outputs, gates), size = self.policy.lower_outputs(both), len(batch["best"])
        at_top = (torch.arange(2 * size) >= size).float()[:, None]
        errors = binary_cross_entropy_with_logits(gates, at_top, pos_weight=GATE_LEAN)
        mixed = mixed_by(gates[:size], batch["best"], outputs[:size])
        return self.misfit(mixed, batch) + GATE_WEIGHT * errors
