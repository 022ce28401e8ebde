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
from core.snapshot import Snapshot
from core.udrl import limits
from core.udrl.agent import INPUT_BOUND, UdrlAgent
from core.udrl.commands import Repertoire
from core.udrl.critic import AIMS, Critic, batches
from core.udrl.imagined import under_other_commands

CRITIC_SPEED = 2
"""The critic's learning rate, as a multiple of the behaviour function's."""
CURIOUS_SMOOTHING = 0.1
OVERSHOOT, OVERSHOOT_SMOOTHING = 0.25, 0.5
TOKEN_REWARD = 0.01
"""Stands in for the size of a reward until one has been seen."""


class Fast:
    def __init__(self, blank: UdrlAgent, params: Any, rng: np.random.Generator) -> None:
        self.params, self.observations = params, blank.observations
        width, size = blank.observations.width, blank.observations.size
        # Standardised, a one-hot feature learns at the pace of the weights that all states share.
        self._one_hot_gain = min((width / size) ** 0.5, INPUT_BOUND)

        def network(name: str, outputs: int) -> Network:
            made = Network(rng, **{name: [blank.input_width, *params.hidden_sizes, outputs]})
            first = made.weights[f"{name}.0.weight"]
            first[:width] *= (width / size) ** 0.5 / self._one_hot_gain
            first[width:] = 0
            made.weights[f"{name}.{len(params.hidden_sizes)}.weight"] *= 0.01
            return made

        self.policy = network("policy", 2 * blank.actions.width)
        self.agent = replace(blank, weights=dict(self.policy.weights))
        self.critic = Critic(self.agent, network("value", 2 * AIMS), params)
        self.moments = Moments(width)
        self.repertoire = Repertoire(params.episode_limit)
        self.replay: list[Episodes] = []
        self.obeying = False
        self.command_scales = np.ones(2)
        self._scale_inputs()

    def _scale_inputs(self) -> None:
        one_hot, spread = self.observations.one_hot, np.sqrt(self.moments.variance)
        gain = np.where(one_hot, self._one_hot_gain, 1 / np.where(spread > 1e-8, spread, 1))
        self.agent.weights |= {
            "centre": np.where(one_hot, 0, self.moments.mean).astype(np.float32),
            "gain": gain.astype(np.float32),
            "command_gain": (1 / self.command_scales).astype(np.float32),
        }

    def assign(self, rng: np.random.Generator, progress: float) -> tuple[np.ndarray, np.ndarray]:
        params, count = self.params, self.params.episodes_per_round
        if self.replay:
            count = max(count, limits.short_episodes(self.replay[-1].lengths.mean()))
            ready = progress >= params.obedience_start or self.repertoire.mastered
            self.obeying |= bool(ready and params.obedience_share)
        lower = int(count * params.obedience_share) if self.obeying else 0
        commands = np.tile(self.repertoire.top(), (count, 1))
        if lower:
            commands[-lower:] = self.repertoire.draw(rng, lower)
        return commands, np.arange(count) < count - lower

    def remember(self, episodes: Episodes) -> int:
        self.replay = [*self.replay, episodes][-self.params.replay_rounds :]
        self.repertoire.add(episodes)
        # Once commands matter, a drifting scale would change what each of them means.
        if not self.obeying:
            numbers = episodes.steps["numbers"]
            for part in limits.chunks(len(numbers), self.observations.width):
                self.moments.add(self.observations.features(np, numbers[part]))
            self.command_scales = self.repertoire.scales()
            self._scale_inputs()
        return int(np.ceil(episodes.ends[-1] * self.params.replay_ratio / self.params.batch_size))

    def learn(self, rng: np.random.Generator, updates: int, progress: float) -> float:
        params, actions = self.params, self.agent.actions
        rate, curiosity = params.learning_rate * (1 - progress), self._curiosity(progress)
        played = self._with_incentives(Episodes.join(self.replay), curiosity)
        judged = played
        if self.obeying:
            # Or the top command would teach outlasting the limit, against commands that end there.
            played.each["terminated"] = played.each["over"]
            judged = Episodes.join([under_other_commands(played, rng), played])
        step_worth = params.horizon_weight * self.command_scales[0] / self.command_scales[1]
        labels, targets = self.critic.judge(judged, step_worth)
        for rows, batch in batches(self.agent, judged, rng, updates, params.batch_size):
            self.critic.fit(batch, targets[rows], CRITIC_SPEED * rate)

        labels = labels[-played.ends[-1] :, None]
        smoothing = self._smoothing(played, curiosity) * (1 - progress)
        total = 0.0
        for rows, batch in batches(self.agent, played, rng, updates, params.batch_size):
            tape: list[np.ndarray] = []
            outputs, z = mlp(np, self.policy.weights, "policy", batch, tape), labels[rows]
            logits = outputs[:, : actions.width] + z * outputs[:, actions.width :]
            choices = played.steps["choice"][rows]
            loss, slope = cross_entropy(actions, logits, choices, smoothing[rows])
            self.policy.backward("policy", tape, np.hstack([slope, z * slope]))
            self.policy.descend(rate)
            total += loss
        self.critic.network.require_finite()
        self.policy.require_finite()
        return total / updates

    def _curiosity(self, progress: float) -> float:
        """Full where states can be counted; elsewhere only while the returns show no way on."""
        if self.obeying or progress >= self.params.obedience_start:
            return 0.0
        need = 1.0 if self.observations.one_hot.all() else self.repertoire.stuck
        return self.params.curiosity * need * (1 - progress / self.params.obedience_start)

    def _with_incentives(self, episodes: Episodes, curiosity: float) -> Episodes:
        rewards = episodes.steps["reward"]
        bonus = np.zeros(len(rewards))
        if curiosity:
            reached = episodes.reached()
            rarity = 1 / (self.moments.variance + 1 / self.moments.count) / self.observations.width
            for part in limits.chunks(len(reached), self.observations.width):
                offsets = self.observations.features(np, reached[part]) - self.moments.mean
                bonus[part] = np.sqrt(offsets**2 @ rarity)
            bonus[episodes.ends[episodes.each["terminated"]] - 1] = 0
            bonus = (bonus - bonus.mean()) * curiosity * (abs(rewards).mean() or TOKEN_REWARD)
        cost = (self.params.rescue_penalty or 0) * self.command_scales[0]
        extras = {"bonus": bonus, "penalty": cost * episodes.steps["rescued"]}
        played = {"played": np.ones(len(episodes), bool)}
        return Episodes(episodes.each | played, episodes.steps | extras)

    def _smoothing(self, episodes: Episodes, curiosity: float) -> np.ndarray:
        """Label smoothing for each step, which is how the behaviour function comes to explore."""
        # An agent too sure of itself never finds out how to earn less, so overshooting unsettles it.
        excess = episodes.returns - episodes.steps["command"][episodes.starts, 0]
        overshot = (excess > OVERSHOOT * self.command_scales[0]) & ~episodes.each["at_top"]
        elapsed = np.arange(episodes.ends[-1]) - np.repeat(episodes.starts, episodes.lengths)
        late = elapsed * np.repeat(overshot / episodes.lengths, episodes.lengths)
        base = self.params.label_smoothing
        if self.observations.one_hot.all():
            base += CURIOUS_SMOOTHING * min(curiosity, 1)
        return np.minimum(base + OVERSHOOT_SMOOTHING * late, 1).astype(np.float32)

    def ladder(self, rungs: int) -> np.ndarray:
        return self.repertoire.ladder(rungs)

    def bias(self) -> float:
        return self.repertoire.bias()

    def save(self) -> Snapshot:
        own = {"obeying": self.obeying, "rounds": len(self.replay)}
        return Snapshot.join(
            own=Snapshot(own, {"command_scales": self.command_scales}),
            policy=self.policy.save(),
            critic=self.critic.save(),
            moments=self.moments.save(),
            repertoire=self.repertoire.save(),
            **{f"round{i}": episodes.snapshot() for i, episodes in enumerate(self.replay)},
        )

    def load(self, snapshot: Snapshot) -> None:
        own = snapshot.part("own")
        self.obeying, self.command_scales = own.meta["obeying"], own.tensors["command_scales"]
        self.policy.load(snapshot.part("policy"))
        self.critic.load(snapshot.part("critic"))
        self.moments.load(snapshot.part("moments"))
        self.repertoire.load(snapshot.part("repertoire"))
        rounds = range(own.meta["rounds"])
        self.replay = [Episodes.restore(snapshot.part(f"round{i}")) for i in rounds]
        self._scale_inputs()
