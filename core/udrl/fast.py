"""The fast preset: each action is labelled, in hindsight, with how well it served its command.

The label is the action's standardised advantage z, as in Reward-Conditioned Policies (Kumar et al.,
2019). The behaviour function has logits a + z·b, is fitted by cross-entropy to the actions taken,
and is played with z = `ambition`. At the top command an action serves by earning; at a lower one,
by shrinking what is left of the command.
"""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from core.common.snapshot import Snapshot
from core.episodes import Episodes
from core.learning.moments import Moments
from core.learning.network import Network
from core.udrl import exploration, limits
from core.udrl.agent import INPUT_BOUND, UdrlAgent
from core.udrl.behaviour import CHOOSER_SIZES, Behaviour
from core.udrl.commands import Repertoire
from core.udrl.credit import Credit
from core.udrl.critic import Critic
from core.udrl.imagined import with_commands_met, with_other_commands

ROUND_STEPS = (1_500, 4_000)
OBEDIENCE_BOUNDS = (-3.0, 3.0)
EARNING_BOUNDS = (-5.0, 6.0)
EARNING_FLOOR, OBEDIENCE_FLOOR = 0.2, 0.5
HASTE, HASTE_BY = 0.2, 0.15
"""Where quick episodes are the better ones, a step comes to cost this share of what it earns."""
SPECIALIST_SPEED, OBEDIENCE_SPEED = 0.8, 1.3
"""Multiples of the learning rate, once lower commands are practised."""
CURIOUS_UNTIL = 0.5
CURIOUS_SMOOTHING, STUBBORN_SMOOTHING = 0.1, 0.5
INPUT_SCALES = ("centre", "gain", "command_gain")


def standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def only_top(episodes: Episodes) -> Episodes:
    return episodes.take(np.flatnonzero(episodes.each["at_top"]))


class Fast:
    def __init__(self, blank: UdrlAgent, params: Any, rng: np.random.Generator) -> None:
        self.params, self.observations = params, blank.observations
        self.agent = replace(blank, weights={})
        width, size = blank.observations.width, blank.observations.size
        # Standardised, a one-hot feature learns at the pace of the weights that all states share.
        self._one_hot_gain = min((width / size) ** 0.5, INPUT_BOUND)

        def network(name: str, hidden: list[int], outputs: int) -> Network:
            made = Network(rng, **{name: [blank.input_width, *hidden, outputs]})
            first = made.weights[f"{name}.0.weight"]
            first[:width] *= (width / size) ** 0.5 / self._one_hot_gain
            first[width:] = 0
            made.weights[f"{name}.{len(hidden)}.weight"] *= 0.01
            return made

        hidden, logits = params.hidden_sizes, 2 * blank.actions.width
        networks = {name: network(name, hidden, logits) for name in ("policy", "specialist")}
        networks["chooser"] = network("chooser", CHOOSER_SIZES, 1)
        self.behaviour = Behaviour(self.agent, networks, params)
        self.earning = Critic(self.agent, network("value", hidden, 2), params, EARNING_FLOOR)
        self.obedience = Critic(self.agent, network("value", hidden, 2), params, OBEDIENCE_FLOOR)
        self.moments = Moments(width)
        self.repertoire = Repertoire(params.episode_limit)
        self.credit = Credit(self.agent) if params.delayed_reward else None
        self.replay: list[Episodes] = []
        self.obeying = False
        self._scale_inputs(np.ones(2))

    def _scale_inputs(self, command_scales: np.ndarray) -> None:
        one_hot, spread = self.observations.one_hot, np.sqrt(self.moments.variance)
        centre = np.where(one_hot, 0, self.moments.mean)
        gain = np.where(one_hot, self._one_hot_gain, 1 / np.where(spread > 1e-8, spread, 1))
        for name, scale in zip(INPUT_SCALES, (centre, gain, 1 / command_scales), strict=True):
            self.agent.weights[name] = scale.astype(np.float32)

    def assign(self, rng: np.random.Generator, progress: float) -> tuple[np.ndarray, np.ndarray]:
        params, count = self.params, self.params.episodes_per_round
        if self.replay:
            ready = progress >= params.obedience_start or self.repertoire.perfect == 1
            if ready and int(count * params.obedience_share) and not self.obeying:
                self.obeying = True
                # A top command that is met exactly is like any other, and needs no specialist.
                if not self.repertoire.capped:
                    self.behaviour.specialise()
            count = self._round_size(self.replay[-1].lengths.mean())
        lower = int(count * params.obedience_share) if self.obeying else 0
        commands = self.repertoire.around_top(rng, count)
        if lower:
            commands[-lower:] = self.repertoire.draw(rng, lower)
        return commands, np.arange(count) < count - lower

    def _round_size(self, usual_length: float) -> int:
        """More episodes where they are short, and fewer while long ones would make rounds rare."""
        count, (fewest, most) = self.params.episodes_per_round, ROUND_STEPS
        if not self.agent.specialised:
            count = min(count, max(int(most / usual_length), ceil(count / 2)))
        return max(count, min(int(fewest / usual_length), limits.MOST_EPISODES))

    def remember(self, episodes: Episodes) -> int:
        params, rounds, kept = self.params, [*self.replay, episodes], self.params.replay_rounds
        self.replay = rounds[-kept:]
        if self.agent.specialised:
            # The specialist gets fewer episodes a round, so it keeps them for longer.
            older = rounds[-round(kept / (1 - params.obedience_share)) : -kept]
            self.replay[:0] = map(only_top, older)
        self.repertoire.add(episodes)
        if self.credit:
            self.credit.add(episodes)
        numbers = episodes.steps["numbers"]
        for part in limits.chunks(len(numbers), self.observations.width):
            self.moments.add(self.observations.features(np, numbers[part]))
        # Once commands matter, a drifting scale would change what each of them means.
        if not self.obeying:
            self._scale_inputs(self.repertoire.scales())
        return ceil(len(numbers) * params.replay_ratio / params.batch_size)

    def learn(self, rng: np.random.Generator, updates: int, progress: float) -> float:
        rate, newest = self.params.learning_rate * (1 - progress), self.replay[-1]
        top = Episodes.join([only_top(episodes) for episodes in self.replay])
        top_updates = ceil(updates * only_top(newest).ends[-1] / newest.ends[-1])
        loss = self._teach_earning(top, rng, top_updates, rate, progress)

        # Obedience is judged from the start: early episodes show the most ways of falling short.
        latest = Episodes.join(self.replay[-self.params.replay_rounds :])
        critic_updates = updates if self.obeying else ceil(updates / 3)
        surprises = self._judge_obedience(latest, rng, critic_updates, rate, progress)
        if len(picked := np.flatnonzero(~latest.each["at_top"])):
            lower, rows = latest.take(picked), np.repeat(~latest.each["at_top"], latest.lengths)
            labels = standardised(surprises[rows]).clip(*OBEDIENCE_BOUNDS)
            smoothing = self._smoothing(lower) * (1 - progress)
            effort = rng, updates - top_updates, rate * OBEDIENCE_SPEED
            loss += self.behaviour.fit("policy", lower, labels, smoothing, *effort)
            if self.agent.specialised:
                suited = Episodes.join([top, with_commands_met(top, rng)])
                self.behaviour.fit_chooser(suited, lower, rng, ceil(updates / 4), rate)
        return loss / updates

    def _teach_earning(
        self, top: Episodes, rng: np.random.Generator, updates: int, rate: float, progress: float
    ) -> float:
        rewards = self.credit.spread(top) if self.credit else top.steps["reward"]
        gains = rewards - self._penalties(top, progress)
        gains -= HASTE * self.repertoire.step_worth * min(progress / HASTE_BY, 1) ** 2
        smoothing = np.full(len(gains), self.params.label_smoothing * (1 - progress))
        # Curiosity is full where states can be counted, and elsewhere while returns show no way on.
        countable = self.observations.one_hot.all()
        need = (1 if countable else self.repertoire.stuck) * max(1 - progress / CURIOUS_UNTIL, 0)
        if curiosity := self.params.curiosity * need:
            gains += curiosity * exploration.novelty(top, self.observations, self.moments)
            smoothing += CURIOUS_SMOOTHING * need * countable
        # Outlasting the time limit is worth learning, until commands that end there are practised.
        ended = top.each["over" if self.obeying else "terminated"]
        effort = rng, updates, rate
        labels = standardised(self.earning.judge(top, gains, ended, self.obeying, *effort))
        name = "specialist" if self.agent.specialised else "policy"
        effort = rng, updates, rate * (SPECIALIST_SPEED if self.obeying else 1)
        return self.behaviour.fit(name, top, labels.clip(*EARNING_BOUNDS), smoothing, *effort)

    def _judge_obedience(
        self,
        episodes: Episodes,
        rng: np.random.Generator,
        updates: int,
        rate: float,
        progress: float,
    ) -> np.ndarray:
        judged = with_other_commands(episodes, rng) if self.obeying else episodes
        return_gain, horizon_gain = self.agent.weights["command_gain"].tolist()
        step_worth = self.params.horizon_weight * horizon_gain / return_gain
        owed, horizon = judged.steps["command"].T
        gains = abs(owed) - abs(owed - judged.steps["reward"]) - self._penalties(judged, progress)
        gains += np.where(horizon > 1, step_worth, -step_worth)
        effort = rng, updates, rate
        surprises = self.obedience.judge(judged, gains, judged.each["over"], True, *effort)
        return surprises[: episodes.ends[-1]]

    def _smoothing(self, lower: Episodes) -> np.ndarray:
        highest, scale = self.repertoire.highest, self.repertoire.scales()[0]
        stubborn = exploration.stubbornness(lower, highest, scale, self.params.episode_limit)
        return self.params.label_smoothing + STUBBORN_SMOOTHING * stubborn

    def _penalties(self, episodes: Episodes, progress: float) -> np.ndarray:
        cost = (self.params.rescue_penalty or 0) * self.repertoire.scales()[0]
        if self.observations.one_hot.all():
            # Charged in full from the start, rescues would frighten curiosity off the way on.
            cost *= min(progress / CURIOUS_UNTIL, 1) ** 2
        return cost * episodes.steps["rescued"]

    def ladder(self, rungs: int) -> np.ndarray:
        return self.repertoire.ladder(rungs)

    def sharpness(self) -> float:
        # Lower commands are met with the randomness that they were practised with.
        return 1 if self.obeying and not self.agent.specialised else self.params.sharpness

    def _parts(self) -> dict[str, Behaviour | Credit | Critic | Moments | Repertoire]:
        names = ("behaviour", "earning", "obedience", "moments", "repertoire", "credit")
        return {name: part for name in names if (part := getattr(self, name))}

    def save(self) -> Snapshot:
        own = {"obeying": self.obeying, "rounds": len(self.replay)}
        return Snapshot.join(
            own=Snapshot(own, {name: self.agent.weights[name] for name in INPUT_SCALES}),
            **{name: part.save() for name, part in self._parts().items()},
            **{f"round{i}": episodes.snapshot() for i, episodes in enumerate(self.replay)},
        )

    def load(self, snapshot: Snapshot) -> None:
        own = snapshot.part("own")
        self.obeying = own.meta["obeying"]
        self.agent.weights.update({name: scale.copy() for name, scale in own.tensors.items()})
        for name, part in self._parts().items():
            part.load(snapshot.part(name))
        rounds = range(own.meta["rounds"])
        self.replay = [Episodes.restore(snapshot.part(f"round{i}")) for i in rounds]
