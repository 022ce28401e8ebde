"""Fitting the fast preset's behaviour function to the actions taken and their hindsight labels.

Falling short on purpose wears down the skill of doing one's best, when one network does both. So
the top command gets a specialist, and a chooser tells from state and command whose turn it is.
"""

from typing import Any

import numpy as np

from core.common.snapshot import Snapshot
from core.episodes import Episodes
from core.learning.network import Network, cross_entropy, mlp
from core.udrl.agent import UdrlAgent, sigmoid
from core.udrl.critic import batches

CHOOSER_SIZES = [48]
CHOOSER_SPEED = 4
"""Its learning rate, as a multiple of the others'."""


class Behaviour:
    def __init__(self, agent: UdrlAgent, networks: dict[str, Network], params: Any) -> None:
        self.agent, self.networks, self.params = agent, networks, params
        agent.weights.update(networks["policy"].weights)

    def specialise(self) -> None:
        self.networks["specialist"].load(self.networks["policy"].save())
        self._show_all()

    def _show_all(self) -> None:
        for network in self.networks.values():
            self.agent.weights.update(network.weights)

    def fit(
        self,
        name: str,
        episodes: Episodes,
        labels: np.ndarray,
        smoothing: np.ndarray,
        rng: np.random.Generator,
        updates: int,
        rate: float,
    ) -> float:
        """Gives the sum of the updates' losses."""
        network, actions, total = self.networks[name], self.agent.actions, 0.0
        labels, smoothing = labels.astype(np.float32), smoothing.astype(np.float32)
        for rows, inputs in batches(self.agent, episodes, rng, updates, self.params.batch_size):
            tape: list[np.ndarray] = []
            outputs, z = mlp(np, network.weights, name, inputs, tape), labels[rows, None]
            logits = outputs[:, : actions.width] + z * outputs[:, actions.width :]
            choices = episodes.steps["choice"][rows]
            loss, slope = cross_entropy(actions, logits, choices, smoothing[rows])
            network.backward(name, tape, np.hstack([slope, z * slope]))
            network.descend(rate)
            total += loss
        network.require_finite()
        return total

    def fit_chooser(
        self, top: Episodes, lower: Episodes, rng: np.random.Generator, updates: int, rate: float
    ) -> None:
        network, half = self.networks["chooser"], self.params.batch_size // 2 + 1
        is_top = np.repeat(np.array([[1], [0]], np.float32), half, 0)
        halves = (batches(self.agent, kind, rng, updates, half) for kind in (top, lower))
        for (_, first), (_, second) in zip(*halves, strict=True):
            tape: list[np.ndarray] = []
            logits = mlp(np, network.weights, "chooser", np.vstack([first, second]), tape)
            network.backward("chooser", tape, (sigmoid(np, logits) - is_top) / len(is_top))
            network.descend(CHOOSER_SPEED * rate)
        network.require_finite()

    def save(self) -> Snapshot:
        networks = {name: network.save() for name, network in self.networks.items()}
        return Snapshot.join(own=Snapshot({"specialised": self.agent.specialised}), **networks)

    def load(self, snapshot: Snapshot) -> None:
        for name, network in self.networks.items():
            network.load(snapshot.part(name))
        if snapshot.meta["own"]["specialised"]:
            self._show_all()
