"""Which steps earned a reward that came only at the end (after Arjona-Medina et al., 2019).

A ridge regression explains each episode's return as a sum over its steps. It sees only the totals.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve

from core.common.snapshot import Snapshot
from core.episodes import Episodes
from core.udrl.agent import UdrlAgent
from core.udrl.limits import chunks

MOST_COLUMNS = 32
RIDGE = 0.003
FORGETTING = 0.999
"""What is kept of the evidence so far with each new episode."""


def folded(rows: np.ndarray) -> np.ndarray:
    """At most `MOST_COLUMNS` columns: further ones are added onto these."""
    if rows.shape[1] <= MOST_COLUMNS:
        return rows
    padded = np.pad(rows, [(0, 0), (0, -rows.shape[1] % MOST_COLUMNS)])
    return padded.reshape(len(rows), -1, MOST_COLUMNS).sum(1)


class Credit:
    def __init__(self, agent: UdrlAgent) -> None:
        self.observations, self.actions = agent.observations, agent.actions
        shapes = 3 * min(self.observations.width, MOST_COLUMNS)
        self.action_columns = min(self.actions.width, MOST_COLUMNS)
        self.products = np.zeros((self.action_columns + 3 * shapes + 2,) * 2)
        """Of each pair of columns, over all episodes. The last column is the return."""

    def _terms(self, episodes: Episodes) -> Iterator[np.ndarray]:
        """A step may pay for its action, for where it arrives, for progress, and for ending."""
        offsets = self.actions.options * np.arange(self.actions.parts)
        for index, (start, end) in enumerate(zip(episodes.starts, episodes.ends, strict=True)):
            final = episodes.each["final"][index]
            shapes = self._shapes(np.vstack([episodes.steps["numbers"][start:end], final]))
            chosen, ends = np.zeros((end - start, self.action_columns)), np.zeros((end - start, 1))
            columns = (episodes.steps["choice"][start:end] + offsets) % MOST_COLUMNS
            np.add.at(chosen, (np.arange(end - start)[:, None], columns), 1)
            ends[-1] = episodes.each["terminated"][index]
            yield np.hstack([chosen, shapes[1:], np.diff(shapes, axis=0), ends * shapes[1:], ends])

    def _shapes(self, numbers: np.ndarray) -> np.ndarray:
        parts = chunks(len(numbers), self.observations.width)
        features = (self.observations.features(np, numbers[part]) for part in parts)
        x = np.vstack([folded(rows) for rows in features], dtype=float)
        return np.hstack([x, abs(x), x * x])

    def add(self, episodes: Episodes) -> None:
        sums = np.stack([terms.sum(0) for terms in self._terms(episodes)])
        rows = np.column_stack([sums, episodes.returns])
        self.products = FORGETTING ** len(rows) * self.products + rows.T @ rows

    def spread(self, episodes: Episodes) -> np.ndarray:
        """A reward for each step. What is not explained stays on the last, so returns are kept."""
        sizes = np.sqrt(self.products.diagonal()[:-1])
        sizes[sizes == 0] = 1
        gram = self.products[:-1, :-1] / np.outer(sizes, sizes) + RIDGE * np.eye(len(sizes))
        weights = solve(gram, self.products[:-1, -1] / sizes, assume_a="pos") / sizes
        rewards = np.concatenate([terms @ weights for terms in self._terms(episodes)])
        rewards[episodes.ends - 1] += episodes.returns - np.add.reduceat(rewards, episodes.starts)
        return rewards

    def save(self) -> Snapshot:
        return Snapshot({}, {"products": self.products})

    def load(self, snapshot: Snapshot) -> None:
        self.products = snapshot.tensors["products"]
