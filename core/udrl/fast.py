"""The fast preset: each action is labelled, in hindsight, with how well it served its command.

The label is the action's standardised advantage z, as in Reward-Conditioned Policies (Kumar et al.,
2019). The behaviour function has logits a + z·b, is fitted by cross-entropy to the actions taken,
and is played with z = `ambition`.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from core.episodes import Episodes
from core.learning.moments import Moments
from core.learning.network import Network, cross_entropy, mlp
from core.learning.returns import advantages
from core.snapshot import Snapshot
from core.udrl.agent import UdrlAgent
from core.udrl.commands import Repertoire

ROUND_STEPS = 500
MOST_EPISODES = 256
LABEL_BOUND = 3.0
CURIOUS_UNTIL = 0.5
X = {"head": 0.01, "vlr": 1.0, "floor": 0.0, "mask": 0, "minup": 0}


class Fast:
    def __init__(self, blank: UdrlAgent, params: Any, rng: np.random.Generator) -> None:
        self.params = params
        width, hidden = blank.observations.width, params.hidden_sizes
        self.network = Network(
            rng,
            policy=[width + 4, *hidden, 2 * blank.actions.width],
            value=[width + 4, *hidden, 2],
        )
        weights = self.network.weights
        for name in ("policy", "value"):
            weights[f"{name}.0.weight"][width:] = 0
            weights[f"{name}.{len(hidden)}.weight"] *= X["head"]
            if blank.observations.one_hot.any():
                active = blank.observations.size
                weights[f"{name}.0.weight"] *= ((width + 4) / (active + 4)) ** 0.5
        self.moments = Moments(width)
        self.repertoire = Repertoire(params.episode_limit)
        self.replay: list[Episodes] = []
        self.obeying = False
        self.command_scales = np.ones(2)
        self.value_centre, self.value_spread = np.zeros(2), np.ones(2)
        policy = {name: w for name, w in weights.items() if name.startswith("policy")}
        self.agent = replace(blank, weights=policy)
        self._set_scales()

    def _set_scales(self) -> None:
        one_hot, spread = self.agent.observations.one_hot, np.sqrt(self.moments.variance)
        steady = one_hot | (spread < 1e-8)
        self.agent.weights |= {
            "centre": np.where(one_hot, 0, self.moments.mean).astype(np.float32),
            "gain": (1 / np.where(steady, 1, spread)).astype(np.float32),
            "command_gain": (1 / self.command_scales).astype(np.float32)
            * (not X["mask"] or self.obeying),
        }

    def assign(self, rng: np.random.Generator, progress: float) -> tuple[np.ndarray, np.ndarray]:
        count = self.params.episodes_per_round
        if self.replay:
            count = max(
                count, min(int(ROUND_STEPS / self.replay[-1].lengths.mean()), MOST_EPISODES)
            )
            self.obeying |= progress >= self.params.obedience_start
        commands = np.tile(self.repertoire.top(), (count, 1))
        lower = int(count * self.params.obedience_share) if self.obeying else 0
        if lower:
            commands[-lower:] = self.repertoire.draw(rng, lower)
        return commands, np.arange(count) < count - lower

    def remember(self, episodes: Episodes) -> int:
        self.replay = [*self.replay, episodes][-self.params.replay_rounds :]
        self.repertoire.add(episodes)
        self.moments.add(self.agent.observations.features(np, episodes.steps["numbers"]))
        if not self.obeying:
            self.command_scales = self.repertoire.scales()
        self._set_scales()
        return max(
            X["minup"],
            -int(-episodes.ends[-1] * self.params.replay_ratio // self.params.batch_size),
        )

    def learn(self, rng: np.random.Generator, updates: int, progress: float) -> float:
        params, network, actions = self.params, self.network, self.agent.actions
        episodes = Episodes.join(self.replay)
        inputs = self._inputs(episodes.steps["numbers"], episodes.steps["command"])
        labels, targets = self._hindsight(episodes, inputs, progress)
        left = max(1 - progress, X["floor"])
        total = 0.0
        for rows in rng.integers(len(inputs), size=(updates, params.batch_size)):
            batch, z = inputs[rows], labels[rows, None]
            outputs = mlp(np, network.weights, "policy", batch, tape := [])
            logits = outputs[:, : actions.width] + z * outputs[:, actions.width :]
            choices = episodes.steps["choice"][rows]
            loss, slope = cross_entropy(actions, logits, choices, params.label_smoothing * left)
            network.backward("policy", tape, np.hstack([slope, z * slope]))
            values = mlp(np, network.weights, "value", batch, tape := [])
            network.backward("value", tape, (values - targets[rows]) / len(rows))
            network.descend(params.learning_rate * left)
            total += loss
        network.require_finite()
        return total / updates

    def _inputs(self, numbers: np.ndarray, commands: np.ndarray) -> np.ndarray:
        return self.agent.inputs(np, self.agent.weights, numbers, commands.astype(np.float32))

    def _values(self, inputs: np.ndarray) -> np.ndarray:
        chunks = np.array_split(inputs, -(-len(inputs) // 512))
        scaled = np.concatenate([mlp(np, self.network.weights, "value", x) for x in chunks])
        return scaled * self.value_spread + self.value_centre

    def _hindsight(
        self, episodes: Episodes, inputs: np.ndarray, progress: float
    ) -> tuple[np.ndarray, np.ndarray]:
        params = self.params
        rewards, commands = episodes.steps["reward"], episodes.steps["command"]
        owed, horizon = commands.T
        step_worth = params.horizon_weight * self.command_scales[0] / self.command_scales[1]
        obedience = abs(owed) - abs(owed - rewards) + np.where(horizon > 1, step_worth, -step_worth)
        ambition = rewards + self._curiosity(episodes, progress)
        last = episodes.ends - 1
        final = self._inputs(
            episodes.each["final"], self.agent.advance(commands[last], rewards[last])
        )
        goes_on = ~episodes.each["terminated"]
        values = self._values(inputs)
        gains = advantages(
            np.stack([ambition, obedience], 1),
            values,
            episodes.lengths,
            self._values(final) * goes_on[:, None],
            params.discount,
            params.trace_decay,
        )
        at_top = np.repeat(episodes.each["at_top"], episodes.lengths)
        labels = np.zeros(len(inputs), np.float32)
        for head, rows in enumerate([at_top, ~at_top]):
            if rows.any():
                own = gains[rows, head]
                labels[rows] = (own - own.mean()) / (own.std() + 1e-12)
        targets = self._rescale(values + gains)
        if not self.obeying:
            targets[:, 1] = 0
        return labels.clip(-LABEL_BOUND, LABEL_BOUND), targets

    def _rescale(self, targets: np.ndarray) -> np.ndarray:
        centre, spread = targets.mean(0), targets.std(0) + 1e-8
        if len(self.replay) > 1:
            spread = 0.9 * self.value_spread + 0.1 * spread
        last = f"value.{len(self.params.hidden_sizes)}"
        weight, bias = self.network.weights[f"{last}.weight"], self.network.weights[f"{last}.bias"]
        if len(self.replay) > 1:
            weight *= self.value_spread / spread
            bias[:] = (bias * self.value_spread + self.value_centre - centre) / spread
        self.value_centre, self.value_spread = centre, spread
        return ((targets - centre) / spread).astype(np.float32)

    def _curiosity(self, episodes: Episodes, progress: float) -> np.ndarray | float:
        observations = self.agent.observations
        need = 1.0 if observations.one_hot.all() else self.repertoire.stuck
        weight = self.params.curiosity * need * max(0, 1 - progress / CURIOUS_UNTIL)
        if not weight or self.obeying:
            return 0.0
        reached = np.roll(episodes.steps["numbers"], -1, 0)
        reached[episodes.ends - 1] = episodes.each["final"]
        offsets = observations.features(np, reached) - self.moments.mean
        novelty = np.sqrt((offsets**2 / (self.moments.variance + 1 / self.moments.count)).mean(1))
        size = np.abs(episodes.steps["reward"]).mean() or 1e-2
        return weight * size * (novelty - novelty.mean())

    def ladder(self, rungs: int) -> np.ndarray:
        return self.repertoire.ladder(rungs)

    def save(self) -> Snapshot:
        own = Snapshot(
            {"obeying": self.obeying, "rounds": len(self.replay)},
            {"scales": np.stack([self.command_scales, self.value_centre, self.value_spread])},
        )
        return Snapshot.join(
            own=own,
            network=self.network.save(),
            moments=self.moments.save(),
            repertoire=self.repertoire.save(),
            **{f"round{i}": episodes.snapshot() for i, episodes in enumerate(self.replay)},
        )

    def load(self, snapshot: Snapshot) -> None:
        own = snapshot.part("own")
        self.obeying = own.meta["obeying"]
        self.command_scales, self.value_centre, self.value_spread = own.tensors["scales"]
        self.network.load(snapshot.part("network"))
        self.moments.load(snapshot.part("moments"))
        self.repertoire.load(snapshot.part("repertoire"))
        rounds = range(own.meta["rounds"])
        self.replay = [Episodes.restore(snapshot.part(f"round{i}")) for i in rounds]
        self._set_scales()
