"""How observations reach the students' networks."""

from collections.abc import Callable

import numpy as np

from core.cisr.agent import CLIP
from core.cisr.network import Network
from core.cisr.state import Stateful
from core.envs.spaces import Observations
from core.learning.moments import Moments

LEAST_SPREAD = 0.01


class Vectors(Stateful):
    """Each step is a row of its own, standardised by all that its student has seen."""

    KEPT = ("moments", "mean", "spread")

    def __init__(self, observations: Observations, students: int) -> None:
        self.observations, self.width = observations, observations.width
        self.moments = Moments(students * self.width)
        self.mean = np.zeros((students, self.width, 1), np.float32)
        self.spread = np.ones_like(self.mean)

    def observe(self, numbers: np.ndarray) -> None:
        self.moments.add(self._features(numbers).reshape(self.mean.size, -1).T)
        mean = self.moments.mean.reshape(self.mean.shape)
        spread = np.sqrt(self.moments.variance).reshape(self.mean.shape).clip(LEAST_SPREAD)
        scaled = ~self.observations.one_hot
        self.mean[:, scaled], self.spread[:, scaled] = mean[:, scaled], spread[:, scaled]

    def apply(self, network: Network, numbers: np.ndarray) -> tuple[np.ndarray, Callable]:
        """Outputs [students, outputs, steps], and the way from their slope to the network's."""
        standard = (self._features(numbers) - self.mean) / self.spread
        return network.forward(standard.clip(-CLIP, CLIP)), lambda slope: slope

    def export(self, network: Network, student: int) -> dict[str, np.ndarray]:
        """One student's network, as a `CisrAgent`'s weights."""
        weights = {"mean": self.mean[student, :, 0], "spread": self.spread[student, :, 0]}
        for index, (matrix, biases) in enumerate(network.layers):
            weights[f"{index}.weight"] = matrix[student].T
            weights[f"{index}.bias"] = biases[student, :, 0]
        return {name: array.copy() for name, array in weights.items()}

    def _features(self, numbers: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.observations.features(np, numbers).mT)


class Table(Stateful):
    """For a Discrete observation: the network runs once over all states, and steps look it up."""

    def __init__(self, observations: Observations) -> None:
        self.width, self.first = observations.width, observations.description["start"]

    def observe(self, numbers: np.ndarray) -> None:
        pass

    def index(self, numbers: np.ndarray) -> np.ndarray:
        return numbers[..., 0].astype(np.intp) - self.first

    def apply(self, network: Network, numbers: np.ndarray) -> tuple[np.ndarray, Callable]:
        table = network.forward(None)
        rows = np.arange(0, table.size, self.width).reshape(*table.shape[:2], 1)
        places = rows + self.index(numbers)[:, None]

        def gather(slope: np.ndarray) -> np.ndarray:
            sums = np.bincount(places.ravel(), slope.ravel(), table.size)
            return sums.astype(np.float32).reshape(table.shape)

        return table.take(places), gather

    def export(self, network: Network, student: int) -> dict[str, np.ndarray]:
        return {"table": network.forward(None)[student].T.copy()}
