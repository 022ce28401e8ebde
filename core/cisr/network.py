"""One small network for each student, all evaluated and trained at once.

Arrays are [students, features, rows]. With the rows last, every operation runs along long stretches
of memory. At these sizes an autograd framework spends most of its time on bookkeeping, so the
backward pass is written out; a test holds it to torch's.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from core.cisr.state import Stateful
from core.learning.adam import Adam

EPSILON = 1e-6


class Shared:
    """A sparse input [features, rows] that stands in for the same array for every student."""

    __array_ufunc__ = None  # makes NumPy leave `array @ shared` to this class

    def __init__(self, matrix: Any) -> None:
        self.shape = matrix.shape
        self._transposed = sparse.csr_array(matrix.T, dtype=np.float32)

    @cached_property
    def mT(self) -> "Shared":
        return Shared(self._transposed)

    def __rmatmul__(self, left: np.ndarray) -> np.ndarray:
        product = self._transposed @ left.reshape(-1, left.shape[-1]).T
        return np.ascontiguousarray(product.T).reshape(*left.shape[:-1], -1)


class Network(Stateful):
    """Tanh layers and a linear output."""

    KEPT = ("adam",)

    def __init__(self, students: int, sizes: list[int], rng: np.random.Generator) -> None:
        shapes = [
            (students, outputs, columns)
            for inputs, outputs in pairwise(sizes)
            for columns in (inputs, 1)
        ]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        self.adam = Adam(ends[-1], EPSILON)
        parts = zip(np.split(self.adam.weights, ends[:-1]), shapes, strict=True)
        views = [part.reshape(shape) for part, shape in parts]
        self.layers = list(zip(views[::2], views[1::2], strict=True))
        # The output layer starts at zero, so the first policy is uniform.
        for weights, _ in self.layers[:-1]:
            weights[:] = rng.normal(0, weights.shape[-1] ** -0.5, weights.shape)

    def forward(self, inputs: Any) -> np.ndarray:
        self._activations = []
        for depth, (weights, biases) in enumerate(self.layers, 1):
            self._activations.append(inputs)
            inputs = weights @ inputs
            inputs += biases
            if depth < len(self.layers):
                np.tanh(inputs, out=inputs)
        return inputs

    def backward(self, slope: np.ndarray) -> np.ndarray:
        """The gradient of a loss, from its slope at the outputs of the last `forward`."""
        parts: list[np.ndarray] = []
        for depth, (weights, _) in reversed(list(enumerate(self.layers))):
            inputs = self._activations[depth]
            parts += [slope.sum(-1), slope @ inputs.mT]
            if depth:
                slope = weights.mT @ slope
                slope *= 1 - inputs * inputs
        return np.concatenate([part.ravel() for part in reversed(parts)])

    def descend(self, slope: np.ndarray, learning_rate: float) -> None:
        self.adam.descend(self.backward(slope), learning_rate)
