"""The fast preset's hindsight: how much better each action turned out than was expected.

Two aims are judged side by side. Episodes at the top command aim for return. The others aim to
shrink what is left of their command.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from core.episodes import Episodes
from core.learning.network import Network, mlp
from core.learning.returns import advantages
from core.snapshot import Snapshot
from core.udrl.agent import UdrlAgent
from core.udrl.limits import chunks

AIMS = 2
LABEL_BOUND = 8.0
LEAST_SURPRISE = 0.2
RESCALING = 0.1


def inputs_at(agent: UdrlAgent, steps: dict[str, np.ndarray], rows: Any) -> np.ndarray:
    commands = steps["command"][rows].astype(np.float32)
    return agent.inputs(np, agent.weights, steps["numbers"][rows], commands)


def batches(
    agent: UdrlAgent, episodes: Episodes, rng: np.random.Generator, count: int, size: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Random steps and their inputs, encoded many batches at a time."""
    rows = rng.integers(episodes.ends[-1], size=(count, size))
    for part in chunks(count, size * agent.input_width):
        yield from zip(rows[part], inputs_at(agent, episodes.steps, rows[part]), strict=True)


class Critic:
    """For each aim it predicts a step's value, and the size of the surprise to expect there."""

    def __init__(self, agent: UdrlAgent, network: Network, params: Any) -> None:
        self.agent, self.network, self.params = agent, network, params
        self.centre, self.spread = np.zeros(AIMS), np.zeros(AIMS)
        """Values are learned in standard units, whatever the size of the rewards."""

    def _predict(self, steps: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        parts = chunks(len(steps["numbers"]), self.agent.input_width + 256)
        inputs = (inputs_at(self.agent, steps, part) for part in parts)
        outputs = np.concatenate([mlp(np, self.network.weights, "value", x) for x in inputs])
        return outputs[:, :AIMS] * self.spread + self.centre, outputs[:, AIMS:]

    def judge(self, episodes: Episodes, step_worth: float) -> tuple[np.ndarray, np.ndarray]:
        """Each step's advantage label, and the targets to `fit` the critic to."""
        steps, last = episodes.steps, episodes.ends - 1
        rewards, (owed, horizon) = steps["reward"], steps["command"].T
        obedience = abs(owed) - abs(owed - rewards) + np.where(horizon > 1, step_worth, -step_worth)
        served = np.stack([rewards + steps["bonus"], obedience], 1) - steps["penalty"][:, None]

        values, expected = self._predict(steps)
        left = self.agent.advance(steps["command"][last], rewards[last])
        beyond, _ = self._predict({"numbers": episodes.each["final"], "command": left})
        # A time limit says nothing of a state's worth, but it does close the command's account.
        beyond[np.stack([episodes.each["terminated"], episodes.each["over"]], 1)] = 0
        discount, decay = self.params.discount, self.params.trace_decay
        gains = advantages(served, values, episodes.lengths, beyond, discount, decay)

        # Measured against the local surprise, a small gain in a calm state still teaches.
        local = (gains - gains.mean(0)) / (LEAST_SURPRISE + expected.clip(0))
        at_top = np.repeat(episodes.each["at_top"], episodes.lengths)
        played = np.repeat(episodes.each["played"], episodes.lengths)
        labels = np.zeros(len(rewards), np.float32)
        for aim, rows in enumerate([played & at_top, played & ~at_top]):
            if rows.any():
                own = local[rows, aim]
                labels[rows] = (own - own.mean()) / (own.std() or 1)
        surprises = abs(gains) / np.maximum(gains.std(0), 1e-30)
        targets = np.hstack([self._standardise(values + gains), surprises], dtype=np.float32)
        return labels.clip(-LABEL_BOUND, LABEL_BOUND), targets

    def _standardise(self, returns: np.ndarray) -> np.ndarray:
        """Follow the returns' scale without changing any prediction (van Hasselt et al., 2016)."""
        centre, spread = returns.mean(0), returns.std(0)
        spread += np.where(self.spread > 0, 1 - RESCALING, 0) * (self.spread - spread)
        unit = np.where(spread > 0, spread, 1)
        top = f"value.{len(self.params.hidden_sizes)}"
        weight, bias = self.network.weights[f"{top}.weight"], self.network.weights[f"{top}.bias"]
        weight[:, :AIMS] *= self.spread / unit
        bias[:AIMS] = (bias[:AIMS] * self.spread + self.centre - centre) / unit
        self.centre, self.spread = centre, spread
        return (returns - centre) / unit

    def fit(self, batch: np.ndarray, targets: np.ndarray, learning_rate: float) -> None:
        tape: list[np.ndarray] = []
        outputs = mlp(np, self.network.weights, "value", batch, tape)
        self.network.backward("value", tape, (outputs - targets) / len(batch))
        self.network.descend(learning_rate)

    def save(self) -> Snapshot:
        units = Snapshot({}, {"centre": self.centre, "spread": self.spread})
        return Snapshot.join(network=self.network.save(), units=units)

    def load(self, snapshot: Snapshot) -> None:
        self.network.load(snapshot.part("network"))
        units = snapshot.part("units").tensors
        self.centre, self.spread = units["centre"], units["spread"]
