"""A policy, and the distribution over actions that it gives."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from core.envs.actions import MASK, Actions
from core.envs.observations import Arrays
from core.nn.encoders import Batch
from core.nn.layers import Cohort
from core.nn.network import in_chunks, tensors

FIRST_STD = 0.7
"""Of a continuous action, whose bounds are ±1."""
MASK_WEIGHT = 0.1
"""Of `log_allowed` in a loss. Clients may send no mask, so a policy learns to do without."""
IMPOSSIBLE = -1e30
"""A logit. Unlike −∞, it leaves a product with a probability of 0 defined."""


class Categorical:
    """One choice for each part, from logits [..., parts, options]."""

    def __init__(self, unmasked: Tensor, allowed: Tensor | None) -> None:
        self.unmasked, self.allowed = unmasked, allowed
        self.logits = unmasked if allowed is None else torch.where(allowed, unmasked, IMPOSSIBLE)

    @cached_property
    def probabilities(self) -> Tensor:
        return self.logits.softmax(-1)

    @cached_property
    def log_probabilities(self) -> Tensor:
        # Over a short last axis, torch's softmax is twenty times slower.
        return self.logits.movedim(-1, 0).log_softmax(0).movedim(0, -1)

    def uniform(self) -> Tensor:
        """The probabilities of random choices among those that are possible."""
        possible = self.logits > IMPOSSIBLE
        return possible / possible.sum(-1, keepdim=True)

    def mode(self) -> Tensor:
        return self.logits.argmax(-1).float()

    def sample(self, uniforms: Tensor) -> Tensor:
        sums = self.probabilities.cumsum(-1)
        # By the sum as rounded, or a draw next to 1 could pass on to a masked option.
        return (sums <= uniforms[..., None] * sums[..., -1:]).sum(-1, dtype=torch.float32)

    def log_probability(self, choices: Tensor) -> Tensor:
        return self.log_probabilities.gather(-1, choices.long()[..., None]).sum((-1, -2))

    def entropy(self) -> Tensor:
        return -(self.log_probabilities.exp() * self.log_probabilities).sum((-1, -2))

    def log_allowed(self) -> Tensor:
        """The log-probability that the policy keeps to the mask when it is not given it."""
        return (self.logits.logsumexp(-1) - self.unmasked.logsumexp(-1)).sum(-1)


class Gaussian:
    """Independent numbers. Log-probabilities and entropies leave out their constant terms."""

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std

    def mode(self) -> Tensor:
        return self.mean

    def sample(self, normals: Tensor) -> Tensor:
        return self.mean + self.log_std.exp() * normals

    def noise(self, amounts: Tensor) -> Tensor:
        """In standard deviations."""
        return (amounts - self.mean) / self.log_std.exp()

    def log_probability(self, amounts: Tensor) -> Tensor:
        return -(self.noise(amounts) ** 2 / 2 + self.log_std).sum(-1)

    def entropy(self) -> Tensor:
        return self.log_std.sum(-1)


class Distribution:
    """Over rows as `Actions` lays them out, so that a learner need not know their kinds."""

    def __init__(self, discrete: Categorical | None, continuous: Gaussian | None) -> None:
        self.discrete, self.continuous = discrete, continuous
        self._heads = [head for head in (discrete, continuous) if head]

    def split(self, rows: Tensor) -> list[Tensor]:
        """The columns of each head."""
        if self.discrete and self.continuous:
            parts = self.discrete.logits.shape[-2]
            return [rows[..., :parts], rows[..., parts:]]
        return [rows]

    def mode(self) -> Tensor:
        return _joined([head.mode() for head in self._heads])

    def sample(self, noise: Tensor) -> Tensor:
        """`noise` is uniform in [0, 1) for a discrete part, and standard normal for a number."""
        return _joined([h.sample(x) for h, x in zip(self._heads, self.split(noise), strict=True)])

    def log_probability(self, rows: Tensor) -> Tensor:
        terms = [h.log_probability(x) for h, x in zip(self._heads, self.split(rows), strict=True)]
        return sum(terms[1:], terms[0])

    def entropy(self) -> Tensor:
        terms = [head.entropy() for head in self._heads]
        return sum(terms[1:], terms[0])


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts, -1) if len(parts) > 1 else parts[0]


class Policy(nn.Module, ABC):
    """Training, queries, rollouts and the export all go through `forward`."""

    def __init__(self, actions: Actions, cohort: Cohort = ()) -> None:
        super().__init__()
        self.actions, self.cohort = actions, cohort
        log_std = torch.full((*cohort, 1, actions.continuous), np.log(FIRST_STD))
        self.log_std = nn.Parameter(log_std)
        self._offered = None if actions.offered.all() else torch.tensor(actions.offered)
        covered = actions.offered & actions.maskable[:, None]
        self._uncovered = torch.tensor(~covered)
        self._mask_columns = torch.tensor((covered.cumsum() - 1).clip(0).reshape(covered.shape))

    @abstractmethod
    def outputs(self, batch: Batch) -> Tensor:
        """[..., actions.width]."""

    def forward(self, batch: Batch) -> Distribution:
        return self.distribution(self.outputs(batch), batch)

    def in_chunks(self, batch: Batch) -> Distribution:
        return self.distribution(in_chunks(self.outputs, batch, len(self.cohort)), batch)

    def distribution(self, outputs: Tensor, batch: Batch) -> Distribution:
        actions, discrete, continuous = self.actions, None, None
        if actions.parts:
            logits = outputs[..., : actions.logits] if actions.continuous else outputs
            logits = logits.reshape(*self.cohort, -1, actions.parts, actions.options)
            if self._offered is not None:
                logits = torch.where(self._offered, logits, IMPOSSIBLE)
            allowed = None
            if MASK in batch:
                allowed = batch[MASK][..., self._mask_columns] | self._uncovered
            discrete = Categorical(logits, allowed)
        if actions.continuous:
            mean = outputs[..., actions.logits :] if actions.parts else outputs
            continuous = Gaussian(mean, self.log_std)
        return Distribution(discrete, continuous)

    def act(self, inputs: Arrays, noise: np.ndarray, greedy: np.ndarray) -> np.ndarray:
        """An action for each lane: drawn, or the likeliest where `greedy`.

        A cohort's members have equal shares of the lanes, in order.
        """
        if self.cohort:
            inputs = {k: x.reshape(*self.cohort, -1, *x.shape[1:]) for k, x in inputs.items()}
            noise = noise.reshape(*self.cohort, -1, self.actions.size)
        with torch.inference_mode():
            distribution = self(tensors(inputs))
            actions = distribution.sample(torch.from_numpy(noise)).numpy().reshape(len(greedy), -1)
            if np.count_nonzero(greedy):
                actions[greedy] = distribution.mode().numpy().reshape(actions.shape)[greedy]
        return actions


class RandomPolicy(Policy):
    """What every policy is before it has learned."""

    def outputs(self, batch: Batch) -> Tensor:
        return torch.zeros(len(next(iter(batch.values()))), self.actions.width)
