"""The step that trains every network."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam

from core.common.errors import DivergedError
from core.jobs.checkpoints import Stateful


class Adam(Stateful):
    """Around torch's fused function. Its optimiser class would add a second of imports to a job.

    Each group of weights has a learning rate of its own, which `descend` is given.
    """

    KEPT = ("moments",)

    def __init__(self, *groups: Iterable[Tensor], epsilon: float = 1e-8) -> None:
        self.groups, self.epsilon = [list(group) for group in groups], epsilon
        self.moments = [
            [[torch.zeros_like(w), torch.zeros_like(w), torch.zeros(())] for w in group]
            for group in self.groups
        ]
        """For each tensor of weights: the mean gradient, the mean square and the count of steps."""

    def descend(self, loss: Tensor, *learning_rates: float, longest: float | None = None) -> float:
        """One step, down a gradient that is cut to the `longest`. Gives the loss."""
        if not math.isfinite(value := loss.item()):
            raise DivergedError(
                "the network diverged: its loss is no longer finite; lower the learning_rate, or"
                " scale the environment's observations and rewards down"
            )
        # The moments of idle weights decay into subnormal numbers, which are slow. The setting is
        # the whole thread's, and must not reach users' simulators.
        torch.set_flush_denormal(True)
        try:
            loss.backward()
            if longest:
                torch.nn.utils.clip_grad_norm_([w for group in self.groups for w in group], longest)
            for group in zip(self.groups, self.moments, learning_rates, strict=True):
                self._step(*group)
        finally:
            torch.set_flush_denormal(False)
        return value

    @torch.no_grad()
    def _step(self, group: list[Tensor], moments: list[list[Tensor]], rate: float) -> None:
        used = [(w, w.grad, *m) for w, m in zip(group, moments, strict=True) if w.grad is not None]
        if not used:
            return
        weights, gradients, means, squares, counts = map(list, zip(*used, strict=True))
        adam(
            weights, gradients, means, squares, [], counts, fused=True, lr=rate, eps=self.epsilon,
            beta1=0.9, beta2=0.999, weight_decay=0, amsgrad=False, maximize=False,
        )  # fmt: skip
        for each in weights:
            each.grad = None
