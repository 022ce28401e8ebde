"""How the fast preset learns what doing its best would earn within a horizon, and when it ends."""

import numpy as np
import torch
from torch import Tensor

from core.data.simulators import Setup
from core.envs.observations import Arrays
from core.nn.encoders import Batch
from core.nn.network import tensors
from core.udrl.critic import CONTEXT
from core.udrl.fast_policy import FastPolicy
from core.udrl.fitting import OWN, Fitting
from core.udrl.presets import FastSettings
from core.udrl.review import Stream, review

TRACE_DECAY = 0.98
EFFORT = 0.7
"""Of the behaviour function's updates."""


class Forecasting(Fitting):
    def __init__(
        self, policy: FastPolicy, setup: Setup, settings: FastSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(policy.forecast, [], settings, rng)
        self.policy, self.setup = policy, setup

    def loss(self, batch: Batch) -> Tensor:
        return torch.zeros(())

    def study(self, steps: Arrays, following: Arrays) -> None:
        """`following` is what each lane sees next."""
        steps, after = self.remember(steps), tensors(following)
        batch, horizons = tensors({name: steps[name] for name in following}), self._horizons(steps)
        column = torch.tensor(horizons[:, None]).float()
        last = column.view(len(next(iter(after.values()))), -1)[:, -1:]
        batch[CONTEXT] = self.policy.context(batch, column)
        after[CONTEXT] = self.policy.context(after, last - 1)
        rewards = torch.cat([self.policy.rewards, torch.from_numpy(steps["reward"])])
        self.policy.rewards.copy_(torch.stack(rewards.aminmax()))
        over = steps["ended"] & ~steps["rescued"]
        final = over | (horizons == 1)
        streams = [
            Stream(amounts, final, 1, TRACE_DECAY)
            for amounts in (steps["reward"], over * (horizons - 1))
        ]
        review(self.critic, batch, after, steps["ended"] | final, streams, steps[OWN])
        self.plan(self.own_rows(batch, steps[OWN]), EFFORT)

    def _horizons(self, steps: Arrays) -> np.ndarray:
        """In hindsight, half of the episodes are given more time than they were asked to take."""
        firsts = np.diff(steps["length"], prepend=-1) != 1
        episodes = (firsts | (np.diff(steps["lane"], prepend=-1) != 0)).cumsum()
        shares = self.rng.uniform(-1, 1, episodes[-1] + 1).clip(0)[episodes]
        asked = steps["asked"][:, 1]
        deadlines = (asked + shares * (self.setup.longest - asked)).round()
        return (deadlines + 1 - steps["length"]).clip(1)
