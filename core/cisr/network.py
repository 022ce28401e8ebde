"""One small network for each student, all evaluated and trained at once.

Arrays are [students, features, rows]. With the rows last, every operation runs along long stretches
of memory. At these sizes an autograd framework spends most of its time on bookkeeping, so the
backward pass is written out; a test holds it to torch's.
"""

from itertools import pairwise

import numpy as np

from core.cisr.state import Stateful
from core.learning.adam import Adam

EPSILON = 1e-6


class Network(Stateful):
    """Tanh layers and a linear output. The input None is every one-hot vector in turn."""

    KEPT = ("adam", "offset")

    def __init__(
        self, students: int, sizes: list[int], rng: np.random.Generator, biased: bool = True
    ) -> None:
        self._biased = biased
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
        self.offset = np.zeros(1, np.float32)
        """Added to the outputs, and not trained."""

    def forward(self, inputs: np.ndarray | None) -> np.ndarray:
        self._inputs = []
        for depth, (weights, biases) in enumerate(self.layers, 1):
            self._inputs.append(inputs)
            outputs = weights.copy() if inputs is None else weights @ inputs
            outputs += biases
            if depth < len(self.layers):
                inputs = np.tanh(outputs, out=outputs)
        outputs += self.offset
        return outputs

    def backward(self, slope: np.ndarray) -> np.ndarray:
        """The gradient of a loss, from its slope at the outputs of the last `forward`."""
        parts: list[np.ndarray] = []
        for depth, inputs in reversed(list(enumerate(self._inputs))):
            parts.append(slope.sum(-1) * self._biased)
            parts.append(slope if inputs is None else slope @ inputs.mT)
            if depth and inputs is not None:
                slope = self.layers[depth][0].mT @ slope
                slope *= 1 - inputs * inputs
        return np.concatenate([part.ravel() for part in reversed(parts)])

    def descend(self, slope: np.ndarray, learning_rate: float) -> None:
        self.adam.descend(self.backward(slope), learning_rate)
