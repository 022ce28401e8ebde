"""Layers whose weights may have a leading `cohort` dimension, to train many networks as one.

Inputs are then [cohort, rows, ...]. One member's slice of the weights loads into the same module
built with no cohort.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

Cohort = tuple[()] | tuple[int]


def normal(rng: np.random.Generator, std: float, *shape: int) -> nn.Parameter:
    """Drawn from the job's own generator, since users' simulators share torch's."""
    return nn.Parameter(torch.from_numpy(rng.standard_normal(shape, np.float32)) * std)


def tanh(x: Tensor) -> Tensor:
    """Through the sigmoid: on AMD processors, torch's own tanh takes five times as long."""
    return 2 * torch.sigmoid(2 * x) - 1


class Linear(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, rng: np.random.Generator, cohort: Cohort = ()
    ) -> None:
        super().__init__()
        self.weight = normal(rng, inputs**-0.5, *cohort, inputs, outputs)
        self.bias = nn.Parameter(torch.zeros(*cohort, 1, outputs))
        self._product = torch.baddbmm if cohort else torch.addmm

    def forward(self, x: Tensor) -> Tensor:
        return self._product(self.bias, x, self.weight)


class Convolution(nn.Module):
    """On [rows, cohort × channels, height, width], with a group for each member."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: tuple[int, int],
        stride: int,
        rng: np.random.Generator,
        cohort: Cohort = (),
    ) -> None:
        super().__init__()
        std = (2 / (inputs * math.prod(kernel))) ** 0.5
        self.weight = normal(rng, std, *cohort, outputs, inputs, *kernel)
        self.bias = nn.Parameter(torch.zeros(*cohort, outputs))
        self.stride, self.groups = stride, math.prod(cohort)

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight.flatten(0, -4), self.bias.flatten()
        return nn.functional.conv2d(x, weight, bias, self.stride, groups=self.groups)


class Normaliser(nn.Module):
    """Standardises each column by all the rows that it has been shown."""

    BOUND = 10.0
    mean: Tensor
    gain: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, width: int, cohort: Cohort = ()) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(*cohort, 1, width))
        self.register_buffer("gain", torch.ones(*cohort, 1, width))
        self.register_buffer("variance", torch.zeros(*cohort, 1, width))
        self.register_buffer("count", torch.zeros(*cohort, 1, 1))

    def observe(self, rows: Tensor) -> None:
        self.count += rows.shape[-2]
        variance, mean = torch.var_mean(rows, -2, correction=0, keepdim=True)
        share, shift = rows.shape[-2] / self.count, mean - self.mean
        self.mean += share * shift
        self.variance = (1 - share) * (self.variance + share * shift**2) + share * variance
        # A column that has not yet varied, beyond rounding, is left in its own units.
        varies = self.variance > (1e-6 * self.mean) ** 2 + 1e-24
        self.gain = torch.where(varies, self.variance, 1).rsqrt()

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) * self.gain).clamp(-self.BOUND, self.BOUND)
