"""The fast preset's behaviour function."""

import numpy as np
import torch
from torch import Tensor

from core.data.collector import COMMAND
from core.envs.actions import Actions
from core.envs.observations import Observations
from core.nn.encoders import Batch
from core.nn.policy import Distribution, Policy
from core.udrl.critic import CONTEXT, Critic
from core.udrl.networks import fast_network
from core.udrl.prices import BUDGET_FEATURES, Prices

TOP = "top"
"""In training, an input that flags the steps at which the agent does its best regardless."""
LEAST_STD, LOWER_STD = "least_std", "lower_std"
"""In training, inputs that set a floor under the noise: of a step, and of the second network."""
HORIZON_GAINS = torch.tensor([[0.3, 1.0, 4.0]])
"""A horizon is seen at several sizes, since its last few steps matter most."""
SLACK_GAINS = torch.tensor([[2.0, 8.0, 0, 0], [0, 0, 1.0, 4.0]])
HORIZON_FEATURES, COMMAND_FEATURES = 3, 8
FULL_SLACK = 0.01
"""The share of a large return from which the second network has the whole say."""
TIME_WEIGHT = 0.5
"""Of spare time beside spare return. At 1 it would make up for all that an early fall loses."""


class FastPolicy(Policy):
    """One network does its best, and is told only of a budget. A second gives up what is too much.

    Falling short on purpose would wear down the skill of the first. A forecast says what the first
    would earn within the horizon, and how early it would end. The second acts while that leaves
    slack in the command. Until it is told the `scales`, the first acts alone.
    """

    scales: Tensor
    """A large return, the horizon that goes with it, the longest one, and what a step is worth."""
    rewards: Tensor
    """The least and the most that a step has earned, or 0. They bound a forecast."""

    def __init__(
        self,
        observations: Observations,
        actions: Actions,
        hidden_sizes: list[int],
        budgeted: bool,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(actions)
        self.prices = Prices() if budgeted else None
        self.budget_width = extra = BUDGET_FEATURES * budgeted
        widths = [*hidden_sizes, actions.width]
        self.best = fast_network(observations, widths, rng, extra)
        self.lower = fast_network(observations, widths, rng, extra + COMMAND_FEATURES)
        self.forecast = Critic(observations, hidden_sizes, rng, 2, extra + HORIZON_FEATURES)
        self.register_buffer("scales", torch.zeros(4))
        self.register_buffer("rewards", torch.zeros(2))
        self.obeying = False
        self.register_load_state_dict_post_hook(FastPolicy._note_scales)

    def _note_scales(self, *_: object) -> None:
        self.obeying = bool(self.scales.any())

    @torch.no_grad()
    def start_obeying(self, size: float, usual: float, longest: int, weight: float) -> None:
        self.scales.copy_(torch.tensor([size, usual, longest, TIME_WEIGHT * weight / usual]))
        self._note_scales()
        # It starts as a copy. Its further inputs come last, and are 0.
        own = self.lower.state_dict()
        for weights in own.values():
            weights.zero_()
        for name, weights in self.best.state_dict().items():
            own[name][tuple(map(slice, weights.shape))] = weights

    def stop_obeying(self) -> None:
        self.scales.zero_()
        self._note_scales()

    def budget_features(self, batch: Batch) -> list[Tensor]:
        return [self.prices(batch[COMMAND])] if self.prices else []

    def context(self, batch: Batch, horizons: Tensor) -> Tensor:
        """The forecast's."""
        sizes = horizons.minimum(self.scales[2]) / self.scales[1] * HORIZON_GAINS
        return torch.cat([*self.budget_features(batch), 4 * sizes.tanh() - 2], 1)

    def slack(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The return and the time that doing its best would leave over, and the second's inputs."""
        desired, horizons = batch[COMMAND][:, :1], batch[COMMAND][:, 1:2]
        context = self.context(batch, horizons)
        earned, idle = self.forecast.predict(batch | {CONTEXT: context}).split(1, 1)
        earned = earned.clamp(*(horizons * self.rewards).split(1, 1))
        size, _, _, step_worth = self.scales.unbind()
        slack = torch.cat([(earned - desired) / size, idle.clamp(min=0) * step_worth], 1)
        seen = torch.cat([slack @ SLACK_GAINS, desired / size], 1).tanh()
        return slack, torch.cat([context, 2 * seen], 1)

    def say(self, slack: Tensor) -> Tensor:
        """The second network's share in an action. Half a step's worth is too little to give up."""
        return ((slack.sum(1, keepdim=True) - 0.5 / self.scales[1]) / FULL_SLACK).clamp(0, 1)

    def best_outputs(self, batch: Batch) -> Tensor:
        return self.best(batch, *self.budget_features(batch))

    def _mixed(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The outputs, and the second network's say in them."""
        slack, features = self.slack(batch)
        say = self.say(slack) * ~batch[TOP] if TOP in batch else self.say(slack)
        return self.best_outputs(batch).lerp(self.lower(batch, features), say), say

    def outputs(self, batch: Batch) -> Tensor:
        return self._mixed(batch)[0] if self.obeying else self.best_outputs(batch)

    def forward(self, batch: Batch) -> Distribution:
        if not (self.obeying and self.actions.continuous and LOWER_STD in batch):
            return super().forward(batch)
        outputs, say = self._mixed(batch)
        return self.distribution(outputs, batch | {LEAST_STD: say * batch[LOWER_STD]})

    def distribution(self, outputs: Tensor, batch: Batch) -> Distribution:
        found = super().distribution(outputs, batch)
        if found.continuous and LEAST_STD in batch:
            found.continuous.log_std = self.log_std.maximum(batch[LEAST_STD].log())
        return found
