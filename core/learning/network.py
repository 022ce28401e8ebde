"""Small networks with their gradients in NumPy. At this size autograd's overhead is most of it."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from types import ModuleType

import numpy as np

from core.agents.agent import Array
from core.common.errors import ReinsError
from core.common.snapshot import Snapshot
from core.envs.spaces import Actions
from core.learning.adam import Adam

Weights = dict[str, Array]


class DivergedError(ReinsError):
    code = "diverged"


def mlp(xp: ModuleType, weights: Weights, name: str, x: Array, tape: list | None = None) -> Array:
    """The layers `name.0`, `name.1` … with ReLU between. Each one's input is put on the `tape`."""
    layer, (weight, bias) = 0, _layer_names(name, 0)
    while True:
        if tape is not None:
            tape.append(x)
        x = x @ weights[weight]
        x += weights[bias][None]
        layer += 1
        weight, bias = _layer_names(name, layer)
        if bias not in weights:
            return x
        x = xp.maximum(x, xp.asarray(_zeros(x.shape[-1])))


@cache
def _layer_names(name: str, layer: int) -> tuple[str, str]:
    return f"{name}.{layer}.weight", f"{name}.{layer}.bias"


@cache
def _zeros(width: int) -> np.ndarray:
    """NumPy compares with a row of zeros twice as fast as with a scalar."""
    return np.zeros((1, width), np.float32)


def cross_entropy(
    actions: Actions, logits: np.ndarray, choices: np.ndarray, smoothing: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """The mean loss of `choices` [n, parts], and its gradient in the logits."""
    slope = actions.probabilities(np, logits)
    taken = np.arange(len(choices))[:, None], np.arange(actions.parts), choices
    loss = -float(np.log(slope[taken] + 1e-30).sum()) / len(choices)
    if smoothing is None:
        slope[taken] -= 1
    else:
        slope[taken] -= 1 - smoothing[:, None]
        slope -= smoothing[:, None, None] * actions.uniform
    return loss, slope.reshape(logits.shape) / len(choices)


class Network:
    """Named stacks of layers whose weights are views of one vector, so Adam takes few calls."""

    def __init__(self, rng: np.random.Generator, **stacks: Sequence[int]) -> None:
        shapes = {
            f"{name}.{layer}.{kind}": shape
            for name, sizes in stacks.items()
            for layer, (inputs, outputs) in enumerate(pairwise(sizes))
            for kind, shape in (("weight", (inputs, outputs)), ("bias", (outputs,)))
        }
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
        self._adam = Adam(ends[-1])
        self._gradient = np.zeros(ends[-1], np.float32)

        def views(vector: np.ndarray) -> Weights:
            parts = zip(shapes.items(), np.split(vector, ends[:-1]), strict=True)
            return {name: part.reshape(shape) for (name, shape), part in parts}

        self.weights, self.gradients = views(self._adam.weights), views(self._gradient)
        for name, matrix in self.weights.items():
            if name.endswith("weight"):
                matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)

    def backward(self, name: str, tape: list, slope: np.ndarray) -> np.ndarray:
        """Set a stack's gradients from the slope at its output. Gives that at its first layer's."""
        ones = np.ones(len(slope), np.float32)
        for layer in reversed(range(len(tape))):
            np.matmul(tape[layer].T, slope, out=self.gradients[f"{name}.{layer}.weight"])
            np.matmul(ones, slope, out=self.gradients[f"{name}.{layer}.bias"])
            if layer:
                slope = slope @ self.weights[f"{name}.{layer}.weight"].T
                slope *= tape[layer] > 0
        return slope

    def descend(self, learning_rate: float) -> None:
        self._adam.descend(self._gradient, learning_rate)

    def require_finite(self) -> None:
        if not np.isfinite(self._adam.weights).all():
            raise DivergedError(
                "the network diverged: its weights are no longer finite; lower"
                " params.learning_rate, or scale the environment's observations and rewards down"
            )

    def save(self) -> Snapshot:
        return self._adam.save()

    def load(self, snapshot: Snapshot) -> None:
        self._adam.load(snapshot)
