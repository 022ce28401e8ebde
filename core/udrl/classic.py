"""The classic preset: Upside-Down RL as Srivastava et al. (2019) published it."""

from dataclasses import replace
from typing import Any

import numpy as np

from core.common.snapshot import Snapshot
from core.episodes import Episodes
from core.learning.network import Network, cross_entropy, mlp
from core.udrl.agent import UdrlAgent, gate


class Classic:
    def __init__(self, blank: UdrlAgent, params: Any, rng: np.random.Generator) -> None:
        self.params = params
        self.network = Network(
            rng,
            state=[blank.observations.width, params.gate_size],
            command=[2, params.gate_size],
            policy=[params.gate_size, *params.hidden_sizes, blank.actions.width],
        )
        # Logits that start at zero make the warm-up episodes' actions uniformly random.
        self.network.weights[f"policy.{len(params.hidden_sizes)}.weight"][:] = 0
        gain = np.array([params.return_scale, params.horizon_scale], np.float32)
        self.agent = replace(blank, weights=self.network.weights | {"command_gain": gain})
        self.buffer: Episodes | None = None
        """The episodes with the highest returns, best first."""

    def assign(self, rng: np.random.Generator, progress: float) -> tuple[np.ndarray, np.ndarray]:
        if self.buffer is None:
            commands = np.ones((self.params.warm_up_episodes, 2))
        else:
            count, few = self.params.episodes_per_round, self.params.last_few
            returns, horizon = self.buffer.returns[:few], self.buffer.lengths[:few].mean().round()
            desired = returns.mean() + returns.std() * rng.random(count)
            commands = np.stack([desired, np.full(count, horizon)], 1)
        return commands, np.ones(len(commands), bool)

    def remember(self, episodes: Episodes) -> int:
        steps = {name: episodes.steps[name] for name in ("reward", "numbers", "choice")}
        known = Episodes({"length": episodes.lengths}, steps)
        if self.buffer is not None:
            known = Episodes.join([known, self.buffer])
        self.buffer = known.take(
            np.argsort(-known.returns, kind="stable")[: self.params.buffer_size]
        )
        return self.params.updates_per_round

    def learn(self, rng: np.random.Generator, updates: int, progress: float) -> float:
        assert self.buffer is not None
        buffer, network, agent = self.buffer, self.network, self.agent
        earned = np.append(0, buffer.steps["reward"].cumsum())
        total = 0.0
        for picked in rng.integers(len(buffer), size=(updates, self.params.batch_size)):
            ends = buffer.ends[picked]
            t1 = rng.integers(ends - buffer.lengths[picked], ends)
            t2 = ends if self.params.segments == "to_end" else rng.integers(t1, ends) + 1
            commands = np.stack([earned[t2] - earned[t1], t2 - t1], 1, dtype=np.float32)
            commands *= agent.weights["command_gain"]
            features = agent.observations.features(np, buffer.steps["numbers"][t1])
            state, command = gate(np, network.weights, features, commands)
            tape: list[np.ndarray] = []
            logits = mlp(np, network.weights, "policy", state * command, tape)
            loss, slope = cross_entropy(agent.actions, logits, buffer.steps["choice"][t1])
            slope = network.backward("policy", tape, slope) @ network.weights["policy.0.weight"].T
            network.backward("state", [features], slope * command * (1 - state**2))
            network.backward("command", [commands], slope * state * command * (1 - command))
            network.descend(self.params.learning_rate)
            total += loss
        network.require_finite()
        return total / updates

    def ladder(self, rungs: int) -> np.ndarray:
        assert self.buffer is not None
        returns, lengths, few = self.buffer.returns, self.buffer.lengths, self.params.last_few
        desired = np.unique(np.linspace(returns[-1], returns[:few].mean(), rungs))
        nearest = np.abs(returns - desired[:, None]).argsort(1, kind="stable")[:, :few]
        return np.stack([desired, lengths[nearest].mean(1).round()], 1)

    def sharpness(self) -> float:
        return 1

    def save(self) -> Snapshot:
        buffer = {} if self.buffer is None else {"buffer": self.buffer.snapshot()}
        return Snapshot.join(network=self.network.save(), **buffer)

    def load(self, snapshot: Snapshot) -> None:
        self.network.load(snapshot.part("network"))
        if "buffer" in snapshot.meta:
            self.buffer = Episodes.restore(snapshot.part("buffer"))
