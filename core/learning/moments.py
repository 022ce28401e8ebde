import numpy as np

from core.common.snapshot import Snapshot


class Moments:
    """The running mean and variance of each column of all the rows seen."""

    def __init__(self, width: int) -> None:
        self.count = 0
        self.mean, self.variance = np.zeros(width), np.zeros(width)

    def add(self, rows: np.ndarray) -> None:
        self.count += len(rows)
        share = len(rows) / self.count
        shift = rows.mean(0, dtype=float) - self.mean
        self.mean = self.mean + share * shift
        self.variance = (1 - share) * (self.variance + share * shift**2)
        self.variance += share * rows.var(0, dtype=float)

    def save(self) -> Snapshot:
        return Snapshot({"count": self.count}, {"mean": self.mean, "variance": self.variance})

    def load(self, snapshot: Snapshot) -> None:
        self.count = snapshot.meta["count"]
        self.mean, self.variance = snapshot.tensors["mean"], snapshot.tensors["variance"]
