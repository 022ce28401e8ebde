"""How the fast preset finds what its rewards do not lead to."""

import numpy as np
import torch

from core.envs.observations import VECTOR, Arrays, Observations
from core.jobs.checkpoints import Stateful
from core.nn.layers import Normaliser

TOKEN_REWARD = 0.01
"""Stands in for the size of a reward until one has been seen."""


class Novelty(Stateful):
    """A state's distance from the mean state, in standard deviations.

    For a discrete value that goes as 1/√visits. For positions and speeds, it pays for going far
    and fast. It cannot tell images apart, and what comes beside one says too little of the state.
    """

    KEPT = ("normaliser", "visits")

    def __init__(self, observations: Observations) -> None:
        self.observations = observations
        self.countable = not (len(observations.quantities) or observations.images)
        self.normaliser = Normaliser(len(observations.quantities))
        self.visits = np.zeros(observations.counts.sum())

    def bonus(self, steps: Arrays) -> np.ndarray:
        """For the state that each step reached, about as large as the steps' rewards."""
        observations, squares = self.observations, np.zeros(len(steps["lane"]))
        if observations.images:
            return squares
        if len(observations.quantities):
            amounts = torch.from_numpy(steps[VECTOR][:, observations.quantities])
            self.normaliser.observe(amounts)
            squares += self.normaliser(amounts).square().sum(1).numpy()
        if len(counts := observations.counts):
            values = steps[VECTOR][:, observations.discrete].astype(int) - observations.starts
            values += counts.cumsum() - counts
            np.add.at(self.visits, values, 1)
            squares += (self.visits.sum() / len(counts) / self.visits[values]).sum(1)
        distances = np.sqrt(squares / max(observations.width, 1))
        reached = np.roll(distances - distances.mean(), -1)
        known = ~steps["ended"] & (steps["lane"] == np.roll(steps["lane"], -1))
        return reached * known * (abs(steps["reward"]).mean() or TOKEN_REWARD)
