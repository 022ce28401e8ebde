"""A trained student. It takes no command."""

from types import ModuleType
from typing import Any

import numpy as np

from core.agents.agent import Agent, Array

CLIP = 10.0
"""The bound on a standardised feature."""


class CisrAgent(Agent):
    """For a Discrete observation, a table of logits; otherwise a tanh network."""

    algorithm = "cisr"

    def forward(
        self, xp: ModuleType, weights: dict[str, Array], numbers: Array, commands: Array | None
    ) -> Array:
        if "table" in weights:
            states = numbers[:, 0] - self.observations.description["start"]
            return weights["table"][states.astype(int) if xp is np else states.long()]
        x = (self.observations.features(xp, numbers) - weights["mean"]) / weights["spread"]
        x = xp.clip(x, -CLIP, CLIP)
        layer = 0
        while f"{layer}.weight" in weights:
            x = (xp.tanh(x) if layer else x) @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"]
            layer += 1
        return x

    def details(self) -> dict[str, Any]:
        return self.facts
