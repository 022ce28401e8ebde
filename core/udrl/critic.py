"""The fast preset's hindsight: how much better each action turned out than was expected."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from core.common.snapshot import Snapshot
from core.episodes import Episodes
from core.learning.network import Network, mlp
from core.learning.returns import advantages
from core.udrl.agent import UdrlAgent
from core.udrl.limits import chunks

SPEED = 2
"""The critic's learning rate, as a multiple of the behaviour function's."""
RESCALING = 0.1


def inputs_at(agent: UdrlAgent, steps: dict[str, np.ndarray], rows: Any) -> np.ndarray:
    commands = steps["command"][rows].astype(np.float32)
    return agent.inputs(np, agent.weights, steps["numbers"][rows], commands)


def batches(
    agent: UdrlAgent, episodes: Episodes, rng: np.random.Generator, count: int, size: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of random steps, as their rows and their inputs, which are encoded many at a time."""
    rows = rng.integers(episodes.ends[-1], size=(count, size))
    for part in chunks(count, size * agent.input_width):
        yield from zip(rows[part], inputs_at(agent, episodes.steps, rows[part]), strict=True)


class Critic:
    """Predicts a step's value, and how large a surprise to expect there."""

    def __init__(self, agent: UdrlAgent, network: Network, params: Any, floor: float) -> None:
        self.agent, self.network, self.params = agent, network, params
        self.floor = floor
        """Added to the surprise expected, lest noise in the calmest states be magnified."""
        self.centre = self.spread = 0.0
        """Values are learned in standard units, whatever the size of the rewards."""

    def judge(
        self,
        episodes: Episodes,
        gains: np.ndarray,
        ended: np.ndarray,
        far: bool,
        rng: np.random.Generator,
        updates: int,
        rate: float,
    ) -> np.ndarray:
        """Each step's advantage in `gains`, looking twice as far ahead if `far`; then learn."""
        params, steps, last = self.params, episodes.steps, episodes.ends - 1
        values, expected = self._predict(steps)
        left = self.agent.advance(steps["command"][last], steps["reward"][last])
        beyond = self._predict({"numbers": episodes.each["final"], "command": left})[0] * ~ended
        decays = [(1 + d) / 2 if far else d for d in (params.discount, params.trace_decay)]
        surprises = advantages(gains, values, episodes.lengths, beyond, *decays)
        sizes = abs(surprises) / (surprises.std() or 1)
        targets = np.stack([self._standardise(values + surprises), sizes], 1, dtype=np.float32)
        for rows, inputs in batches(self.agent, episodes, rng, updates, params.batch_size):
            tape: list[np.ndarray] = []
            outputs = mlp(np, self.network.weights, "value", inputs, tape)
            self.network.backward("value", tape, (outputs - targets[rows]) / len(rows))
            self.network.descend(SPEED * rate)
        self.network.require_finite()
        # Measured against the usual surprise there, a small gain in a calm state teaches too.
        return (surprises - surprises.mean()) / (self.floor + expected.clip(0))

    def _predict(self, steps: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        width = self.agent.input_width + max(self.params.hidden_sizes)
        inputs = (inputs_at(self.agent, steps, s) for s in chunks(len(steps["numbers"]), width))
        outputs = np.concatenate([mlp(np, self.network.weights, "value", x) for x in inputs])
        return outputs[:, 0].astype(float) * self.spread + self.centre, outputs[:, 1]

    def _standardise(self, returns: np.ndarray) -> np.ndarray:
        """Follow the returns' scale without changing any prediction (van Hasselt et al., 2016)."""
        centre, spread = float(returns.mean()), float(returns.std())
        if self.spread:
            spread = self.spread + RESCALING * (spread - self.spread)
        unit, top = spread or 1, f"value.{len(self.params.hidden_sizes)}"
        weight, bias = self.network.weights[f"{top}.weight"], self.network.weights[f"{top}.bias"]
        weight[:, 0] *= self.spread / unit
        bias[0] = (float(bias[0]) * self.spread + self.centre - centre) / unit
        self.centre, self.spread = centre, spread
        return (returns - centre) / unit

    def save(self) -> Snapshot:
        units = Snapshot({"centre": self.centre, "spread": self.spread})
        return Snapshot.join(network=self.network.save(), units=units)

    def load(self, snapshot: Snapshot) -> None:
        self.network.load(snapshot.part("network"))
        self.centre, self.spread = (snapshot.meta["units"][name] for name in ("centre", "spread"))
