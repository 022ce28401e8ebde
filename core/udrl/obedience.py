"""How the fast preset learns commands below its best.

An action serves by using up the command's slack, by being in time, and by not failing where it
need not.
"""

import numpy as np
import torch
from torch import Tensor

from core.data.collector import COMMAND
from core.data.simulators import Setup
from core.envs.observations import Arrays
from core.nn.encoders import Batch
from core.nn.network import in_chunks, tensors
from core.udrl.commands import Commands
from core.udrl.critic import CONTEXT, Critic
from core.udrl.fast_policy import COMMAND_FEATURES, TOP, FastPolicy
from core.udrl.fitting import OWN
from core.udrl.lessons import Lessons
from core.udrl.presets import FastSettings
from core.udrl.review import Stream, review

DISCOUNT = 0.995
TRACE_DECAYS = (20, 110), (0.6, 0.93)
"""By the usual horizon. A trace that spanned a short episode would mostly gather noise."""
AMBITION = 0.6
"""Of the top command's. A forecast is a noisier guide than a reward."""
FAILURE_COST = 1.2
"""In large returns. It is above 1, since a failure can use up any slack at once."""
FASTEST = 6
"""Times an even pace. A faster fall in the forecast earns no more, as it is mostly a mistake."""
SMOOTHING = 0.1
"""An agent that is sure of its choices gets no hint of how to earn less, until it is blurred."""
MOST_HASTE, MOST_CAREFUL_HASTE = 4, 0.3
"""Of that smoothing, where little time is left: if the agent may fail, and if it should not."""
LAST_STEPS = 0.05
"""Of the usual horizon, added to what is left of one so that a pace stays finite."""


class Obedience(Lessons):
    def __init__(
        self,
        policy: FastPolicy,
        setup: Setup,
        commands: Commands,
        settings: FastSettings,
        rng: np.random.Generator,
    ) -> None:
        context = policy.budget_width + COMMAND_FEATURES
        critic = Critic(setup.observations, settings.hidden_sizes, rng, 1, context)
        super().__init__(policy, policy.lower, critic, settings, rng)
        self.commands, self.can_fail = commands, setup.failure is not None

    def outputs(self, batch: Batch) -> Tensor:
        if "say" not in batch:
            return self.policy.outputs(batch)
        return batch["best"].lerp(self.policy.lower(batch, batch[CONTEXT]), batch["say"])

    def study(self, steps: Arrays, following: Arrays, progress: float) -> np.ndarray:
        """`following` is what each of the lanes sees next. Gives the steps that were the best's."""
        policy, after = self.policy, tensors(following)
        steps, batch = self.recall(steps | {OWN: steps["lower"]}, following)
        for each in (batch, after):
            found = in_chunks(lambda rows: torch.cat(policy.slack(rows), 1), each)
            each["slack"], each[CONTEXT] = found.tensor_split([2], 1)
        batch["say"] = policy.say(batch["slack"]) * ~batch[TOP]
        batch["best"] = in_chunks(policy.best_outputs, batch)

        size, usual, _, step_worth = policy.scales.tolist()
        surplus, left = batch["slack"][:, 0].numpy(), steps[COMMAND][:, 1] + LAST_STEPS * usual
        careful = (steps["asked"][:, 0] >= self.commands.least_safe) & self.can_fail
        gains = self._nearer(steps, abs(surplus), after["slack"][:, :1].abs().numpy(), left)
        gains += np.where(steps["length"] <= steps["asked"][:, 1], step_worth, -step_worth)
        gains -= steps["penalty"] / size + FAILURE_COST * (steps["failed"] & careful)
        stream = Stream(gains, steps["ended"], DISCOUNT, float(np.interp(usual, *TRACE_DECAYS)))
        [advantages] = review(self.critic, batch, after, steps["ended"], [stream])
        haste = (surplus * usual / left).clip(0, np.where(careful, MOST_CAREFUL_HASTE, MOST_HASTE))
        self.label(batch, advantages, SMOOTHING * (1 - progress) * haste, progress, AMBITION)
        return (batch["say"][:, 0] == 0).numpy()[steps["latest"]]

    def _nearer(
        self, steps: Arrays, misses: np.ndarray, following: np.ndarray, left: np.ndarray
    ) -> np.ndarray:
        """How much each step took off the forecast miss of the return."""
        after = np.hstack([misses.reshape(len(following), -1)[:, 1:], following]).ravel()
        missed = abs(steps["reward"] - steps[COMMAND][:, 0]) / self.policy.scales[0].item()
        # A restart is not taken for an ending, or it would be a way to meet a command.
        after = np.where(steps["ended"], np.where(steps["rescued"], misses, missed), after)
        sudden = (misses - after - FASTEST * (misses + 0.1) / left).clip(0)
        # Shared out again, or the noise in a forecast would be a cost of going on.
        return misses - after - sudden + sudden.mean()
