"""From observations to a network's first layer, with a small module for each kind."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from core.envs.observations import VECTOR, Observations
from core.nn.layers import Cohort, Convolution, Linear, Normaliser, normal

Batch = dict[str, Tensor]
"""The observation's arrays and, where there are any, `command` and `action_mask`."""

SAMPLED_PIXELS = 2**16
"""Enough to standardise a channel by."""


class Quantities(nn.Module):
    """The vector's amounts."""

    def __init__(self, observations: Observations, standardise: bool, cohort: Cohort) -> None:
        super().__init__()
        self.width = len(observations.quantities)
        self.columns = torch.tensor(observations.quantities) if len(observations.discrete) else None
        self.normaliser = Normaliser(self.width, cohort) if standardise else None

    def amounts(self, batch: Batch) -> Tensor:
        return batch[VECTOR] if self.columns is None else batch[VECTOR][..., self.columns]

    def observe(self, batch: Batch) -> None:
        if self.normaliser:
            self.normaliser.observe(self.amounts(batch))

    def forward(self, batch: Batch) -> Tensor:
        amounts, normaliser = self.amounts(batch), self.normaliser
        return normaliser(amounts) if normaliser else amounts


class ConvolutionPlan(NamedTuple):
    inputs: int
    kernel: tuple[int, int]
    stride: int
    output: tuple[int, int, int]


def _axes(shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """An image's rows and columns are its largest two axes side by side. The rest are channels."""
    axis = max(range(len(shape) - 1), key=lambda i: shape[i] * shape[i + 1])
    return math.prod(shape[:axis]), shape[axis], shape[axis + 1], math.prod(shape[axis + 2 :])


def convolutions(shape: tuple[int, ...]) -> list[ConvolutionPlan]:
    """Strided ones until the picture is small, and a last one of 3 × 3."""
    before, height, width, after = _axes(shape)
    channels, plans = before * after, list[ConvolutionPlan]()
    while not plans or plans[-1].stride > 1:
        stride = 4 if max(height, width) >= 64 else 2 if max(height, width) > 10 else 1
        side = max(2 * stride, 3)
        kernel = min(side, height), min(side, width)
        height, width = (height - kernel[0]) // stride + 1, (width - kernel[1]) // stride + 1
        plans.append(
            ConvolutionPlan(channels, kernel, stride, (32 if plans else 16, height, width))
        )
        channels = plans[-1].output[0]
    return plans


class Image(nn.Module):
    """Each channel standardised, then convolutions."""

    def __init__(
        self, name: str, shape: tuple[int, ...], rng: np.random.Generator, cohort: Cohort
    ) -> None:
        super().__init__()
        self.name, self.shape, self.cohort = name, _axes(shape), cohort
        plans = convolutions(shape)
        self.normaliser = Normaliser(plans[0].inputs, cohort)
        self.layers = nn.ModuleList(
            Convolution(p.inputs, p.output[0], p.kernel, p.stride, rng, cohort) for p in plans
        )
        self.width = math.prod(plans[-1].output)

    def _pixels(self, batch: Batch) -> Tensor:
        """[cohort, pixels of all rows, channels]."""
        images = batch[self.name].reshape(-1, *self.shape).permute(0, 2, 3, 1, 4)
        return images.reshape(*self.cohort, -1, self.shape[0] * self.shape[3])

    def observe(self, batch: Batch) -> None:
        pixels = self._pixels(batch)
        # Evenly spaced pixels could all fall on the same few places in the picture.
        picked = np.random.default_rng(0).integers(pixels.shape[-2], size=SAMPLED_PIXELS)
        self.normaliser.observe(pixels[..., picked, :].float())

    def forward(self, batch: Batch) -> Tensor:
        members, (before, height, width, after) = math.prod(self.cohort), self.shape
        x = self.normaliser(self._pixels(batch).float())
        x = x.reshape(members, -1, height, width, before * after).permute(1, 0, 4, 2, 3)
        x = x.flatten(1, 2)
        for layer in self.layers:
            x = layer(x).relu()
        x = x.reshape(-1, members, self.width).transpose(0, 1)
        return x.reshape(*self.cohort, -1, self.width)


class Lookup(nn.Module):
    """A row of weights for each discrete value: a linear layer on its one-hot code, looked up."""

    def __init__(
        self,
        observations: Observations,
        width: int,
        gain: float,
        rng: np.random.Generator,
        cohort: Cohort,
    ) -> None:
        super().__init__()
        counts = observations.counts
        self.columns, self.gain = torch.tensor(observations.discrete), gain
        self.offsets = torch.tensor(counts.cumsum() - counts - observations.starts)
        self.weight = normal(rng, len(counts) ** -0.5 / gain, *cohort, counts.sum(), width)

    def forward(self, batch: Batch) -> Tensor:
        index = batch[VECTOR][..., self.columns].long() + self.offsets
        width = self.weight.shape[-1]
        rows = self.weight.gather(
            -2, index.flatten(-2)[..., None].expand(*[-1] * (index.dim() - 1), width)
        )
        return self.gain * rows.reshape(*self.weight.shape[:-2], -1, len(self.columns), width).sum(
            -2
        )


class Encoder(nn.Module):
    """A network's first layer, before its activation: linear in every part, and in `extra` inputs.

    A looked-up row is trained only when its value is seen. `lookup_gain` makes up for that.
    """

    def __init__(
        self,
        observations: Observations,
        width: int,
        rng: np.random.Generator,
        extra: int = 0,
        lookup_gain: float = 1,
        cohort: Cohort = (),
        standardise: bool = True,
    ) -> None:
        super().__init__()
        parts: list[Image | Quantities] = [
            Image(name, shape, rng, cohort) for name, shape in observations.images.items()
        ]
        if len(observations.quantities):
            parts.append(Quantities(observations, standardise, cohort))
        self._parts, self.parts = parts, nn.ModuleList(parts)
        inputs = sum(part.width for part in parts) + extra
        self.linear = Linear(inputs, width, rng, cohort) if inputs else None
        if self.linear and extra:  # so that they change nothing until they are learned
            nn.init.zeros_(self.linear.weight[..., -extra:, :])
        self.lookup = None
        if len(observations.discrete):
            self.lookup = Lookup(observations, width, lookup_gain, rng, cohort)

    def observe(self, batch: Batch) -> None:
        """Update the statistics by which inputs are standardised."""
        for part in self._parts:
            part.observe(batch)

    def forward(self, batch: Batch, *extra: Tensor) -> Tensor:
        linear, lookup = self.linear, self.lookup
        terms = [lookup(batch)] if lookup else []
        if linear:
            inputs = [*(part(batch) for part in self._parts), *extra]
            terms.append(linear(torch.cat(inputs, -1) if len(inputs) > 1 else inputs[0]))
        return sum(terms[1:], terms[0])
