"""The published student on a lake: convolutions over a picture of the map, and Baselines' PPO2."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from core.cisr.agent import StudentPolicy
from core.cisr.student.ppo import Students
from core.cisr.student.rewards import Rewards
from core.cisr.student.settings import Student
from core.envs.actions import Actions
from core.envs.lake.env import Lake
from core.envs.observations import VECTOR, Arrays, Observations
from core.nn.adam import Adam
from core.nn.advantages import advantages
from core.nn.encoders import Batch
from core.nn.network import tensors
from core.nn.policy import Categorical, Policy

SHADES = {"F": 0.0, "G": 0.2, "H": 0.4, "S": 0.6}
"""The walker's is 1."""
VALUE_WEIGHT, LONGEST_GRADIENT, ADAM_EPSILON = 0.25, 0.5, 1e-5


class PicturePolicy(Policy):
    """For a cohort of one. Its last output is the value, so the two share all layers."""

    def __init__(
        self, lake: Lake, actions: Actions, hidden: Sequence[int], rng: np.random.Generator
    ) -> None:
        super().__init__(actions, (1,))
        shades = torch.tensor([SHADES[letter] for row in lake.rows for letter in row])
        self._pictures = shades.maximum(torch.eye(lake.size)).view(-1, 1, *lake.shape)
        widths = [64 * math.prod(side - 4 for side in lake.shape), *hidden]
        with torch.random.fork_rng():  # users' simulators share torch's generator
            torch.manual_seed(rng.integers(2**31))
            layers = [nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.Flatten()]
            for sides in pairwise(widths):
                layers += [nn.Linear(*sides), nn.ReLU()]
            self.trunk, self.head = nn.Sequential(*layers), nn.Linear(widths[-1], actions.width + 1)
            for layer in (*layers, self.head):
                if isinstance(layer, nn.Conv2d | nn.Linear):
                    nn.init.orthogonal_(layer.weight, 2**0.5 if isinstance(layer, nn.Linear) else 1)
                    layer.bias.data.zero_()  # type: ignore[union-attr]
            nn.init.orthogonal_(self.head.weight[:-1], 0.01)
            nn.init.orthogonal_(self.head.weight[-1:])

    def at(self, cells: Tensor) -> Tensor:
        """The logits and the value. Each distinct picture goes through the network once."""
        distinct, places = cells.long().unique(return_inverse=True)
        return self.head(self.trunk(self._pictures[distinct]))[places]

    def outputs(self, batch: Batch) -> Tensor:
        return self.at(batch[VECTOR][..., 0])[..., :-1]

    def table(self) -> Categorical:
        return Categorical(self.at(torch.arange(len(self._pictures)))[None, :, None, :-1], None)


class PublishedStudent(Students):
    KEPT = ("policy", "optimiser", "rewards", "rollout")
    policy: PicturePolicy  # type: ignore[assignment]

    def __init__(
        self,
        settings: Student,
        observations: Observations,
        actions: Actions,
        lake: Lake,
        cost_limit: float | None,
        rng: np.random.Generator,
    ) -> None:
        self.settings, self.rng, self.caution = settings, rng, None
        self.policy = PicturePolicy(lake, actions, settings.hidden, rng)
        self.optimiser = Adam(self.policy.parameters(), epsilon=ADAM_EPSILON)
        self.rewards = Rewards(settings, 1, observations, cost_limit)
        self.rollout = {}
        self._table = StudentPolicy(observations, actions, [], rng).state_dict()

    @torch.no_grad()
    def review(
        self, rollout: Arrays, following: Arrays, allowances: np.ndarray, progress: float
    ) -> None:
        """Advantages are estimated once, and nothing is to come after the step limit."""
        settings, batch = self.settings, tensors({n: rollout[n] for n in (VECTOR, "action")})
        rewards = self.rewards.shape(rollout, following, allowances, progress)
        batch["log_probability"], _, values = self._appraise(batch)
        last = self.policy.at(torch.from_numpy(following[VECTOR]).ravel())[:, -1].contiguous()
        columns = rewards, values.contiguous().numpy(), rollout["ended"]
        rewards, expected, ended = (column.reshape(settings.lanes, -1) for column in columns)
        decays = settings.discount, settings.gae_lambda
        found = advantages(rewards, expected, last.numpy(), ended, ended, *decays)
        self.rollout = batch | {"value": values, "advantage": torch.from_numpy(found).view(1, -1)}

    def _appraise(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Each action's log-probability, and its state's entropy and value."""
        outputs = self.policy.at(batch[VECTOR][..., 0])
        choice = Categorical(outputs[..., None, :-1], None)
        return choice.log_probability(batch["action"]), choice.entropy(), outputs[..., -1]

    def learn(self, progress: float) -> None:
        settings = self.settings
        fade = 1 - progress if settings.anneal else 1.0
        for batch in self._minibatches(self.rollout):
            log_probability, entropy, values = self._appraise(batch)
            found, before = batch["advantage"], batch["value"]
            standard = (found - found.mean()) / (found.std(correction=0) + settings.advantage_floor)
            surrogate = self._surrogate(log_probability - batch["log_probability"], standard)
            held = before + (values - before).clamp(-settings.clip, settings.clip)
            errors = torch.stack([values, held]).sub(before + found).square().amax(0)
            loss = (VALUE_WEIGHT * errors - surrogate - settings.entropy * fade * entropy).mean()
            self.optimiser.descend(loss, settings.learning_rate * fade, longest=LONGEST_GRADIENT)

    @torch.no_grad()
    def weights(self, student: int) -> dict[str, Tensor]:
        """On its own map, all that the network does is a table."""
        return self._table | {"offsets": self.policy.table().logits[0, :, 0].contiguous()}
