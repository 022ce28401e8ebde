"""What the trainer needs of a preset."""

from typing import Protocol

import numpy as np

from core.common.snapshot import Snapshot
from core.episodes import Episodes
from core.udrl.agent import UdrlAgent


class Recipe(Protocol):
    agent: UdrlAgent
    """The behaviour function as it is being trained."""

    def assign(self, rng: np.random.Generator, progress: float) -> tuple[np.ndarray, np.ndarray]:
        """The commands for a round's episodes, and which of them ask for the best it can do."""

    def remember(self, episodes: Episodes) -> int:
        """Take in a round's episodes. Gives the number of updates that they call for."""

    def learn(self, rng: np.random.Generator, updates: int, progress: float) -> float:
        """Fit the behaviour function. Gives the mean loss."""

    def ladder(self, rungs: int) -> np.ndarray:
        """At most `rungs` commands worth calibrating, by rising return; the last is the best."""

    def sharpness(self) -> float:
        """What multiplies the logits of the agent's best behaviour once it need not explore."""

    def save(self) -> Snapshot: ...

    def load(self, snapshot: Snapshot) -> None: ...
