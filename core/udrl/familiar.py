"""Whether an observation is like any in the log that an agent learned from."""

import numpy as np
import torch
from torch import Tensor, nn

MOST_LANDMARKS, MOST_NUMBERS = 256, 2**18
CANDIDATES = 8_192
MARGIN = 0.1
"""Of a number's range in the log, by which it may lie outside that."""
REACH = 1.5
"""Times as far from the nearest landmark as almost all held-out observations are."""


class Familiar(nn.Module):
    """Each number must be near its range, and all together near one of some logged observations."""

    bounds: Tensor
    gain: Tensor
    landmarks: Tensor
    reach: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        count = min(MOST_LANDMARKS, MOST_NUMBERS // size)
        shapes = {"bounds": (2, size), "gain": (size,), "landmarks": (count, size), "reach": ()}
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    def fit(self, every: np.ndarray, sample: Tensor, held_out: Tensor) -> None:
        low, high = torch.from_numpy(every).aminmax(dim=0)
        margin = MARGIN * (high - low) + 1e-6 * high.abs()
        self.bounds = torch.stack([low - margin, high + margin])
        self.gain = 1 / sample.std(0).maximum(margin / 4).clamp(min=1e-12)
        candidates = (sample[:CANDIDATES] - self.bounds[0]) * self.gain
        gaps = torch.full((len(candidates),), torch.inf)
        for landmark in self.landmarks:  # each as far as can be from those before it
            landmark.copy_(candidates[gaps.argmax()])
            gaps = gaps.minimum((candidates - landmark).norm(dim=1))
        self.reach = REACH * self._gaps(held_out).quantile(0.999).maximum(gaps.max()) + 0.05

    def _gaps(self, vectors: Tensor) -> Tensor:
        return torch.cdist((vectors - self.bounds[0]) * self.gain, self.landmarks).amin(1)

    def forward(self, vectors: Tensor) -> Tensor:
        inside = (vectors.clamp(*self.bounds) == vectors).all(1)
        return inside & (self._gaps(vectors) <= self.reach)
