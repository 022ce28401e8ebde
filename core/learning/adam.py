import numpy as np

from core.common.snapshot import Snapshot


class Adam:
    """One flat vector of weights, and the optimiser of Kingma and Ba (2015) that moves it."""

    def __init__(self, size: int, epsilon: float = 1e-8) -> None:
        self._state = np.zeros((3, size), np.float32)
        self._epsilon, self._updates = epsilon, 0
        self.weights = self._state[0]
        """Only ever changed in place, so views of it stay good."""

    def descend(self, gradient: np.ndarray, learning_rate: float) -> None:
        weights, mean, square = self._state
        # The offset keeps an idle weight's moments from decaying into slow subnormal numbers.
        gradient = gradient + 1e-15
        self._updates += 1
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient * gradient - square)
        rate = learning_rate * (1 - 0.999**self._updates) ** 0.5 / (1 - 0.9**self._updates)
        weights -= rate * mean / (np.sqrt(square) + self._epsilon)

    def save(self) -> Snapshot:
        return Snapshot({"updates": self._updates}, {"state": self._state.copy()})

    def load(self, snapshot: Snapshot) -> None:
        self._updates = snapshot.meta["updates"]
        self._state[:] = snapshot.tensors["state"]
