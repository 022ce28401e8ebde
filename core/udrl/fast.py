"""The fast preset: each action is labelled, in hindsight, with how well it served its command.

A round plays some steps in every lane. A critic gives each step an advantage z, in standard
deviations. The behaviour function is then regressed onto what it did, moved towards the action
taken by z. At the top command an action serves by earning more. At a lower one it serves by
bringing the episode's return and length nearer to those asked for.
"""

from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from core.data.collector import COMMAND, Collector, Start
from core.data.steps import Recording
from core.envs.actions import MASK
from core.envs.observations import Arrays
from core.jobs.checkpoints import unpack
from core.jobs.trainer import Trained
from core.nn.adam import Adam
from core.nn.encoders import Batch
from core.nn.network import tensors
from core.nn.policy import MASK_WEIGHT, Distribution
from core.udrl.agent import UdrlAgent
from core.udrl.commands import Commands
from core.udrl.credit import Credit
from core.udrl.critic import Critic, Hindsight
from core.udrl.learner import SEEDS, Learner
from core.udrl.networks import LEAST_STD, TOP, FastPolicy, mixed_by
from core.udrl.novelty import Novelty
from core.udrl.presets import FastSettings

LARGEST_ADVANTAGE = 3.0
"""In standard deviations, so that one rare event cannot be all that a round teaches."""
CRITIC_SPEED = 2.0
"""The critic's learning rate as a multiple of the policy's, whose changes it has to follow."""
MEAN_SPEED = 0.5
"""How far a continuous action's mean follows `ambition`."""
STD_SPEED, STD_ROUNDS = 0.5, 100
"""How far its log noise follows a round's evidence, in a job of up to so many rounds. A longer
job follows more slowly, or it would stop exploring with most of its budget left."""
GATE_WEIGHT = 0.3
"""In the loss, of telling the top command's steps from the others'."""
GATE_LEAN = torch.tensor(3.0)
"""How much more a top step counts there. Where the two look alike, the agent does its best."""
CURIOUS_SMOOTHING = 0.08
OVERSHOOT_SMOOTHING, LOWER_STD = 0.3, 0.5
"""An agent that is sure of itself gets no hint of how to earn less, until it is blurred."""
CURIOUS_UNTIL, IMITATE_UNTIL = 0.5, 0.15
"""Shares of the budget."""
RESCUE_RAMP = (0, 0.25), (0.1, 1)
"""Shares of the budget, and of its penalty that a rescue then costs."""
IMITATION_EFFORT = 8
"""Another agent's answers have no noise in them, so they bear so many times more updates."""


class Fast(Learner):
    KEPT = (
        *("rng", "policy", "critic", "optimiser", "commands", "novelty", "credit"),
        *("collector", "recording", "lower", "labelled", "minibatches"),
    )

    def __init__(
        self,
        agent: UdrlAgent,
        collector: Collector,
        settings: FastSettings,
        rng: np.random.Generator,
    ) -> None:
        assert isinstance(agent.policy, FastPolicy)
        self.policy, self.collector = agent.policy, collector
        self.settings, self.rng = settings, rng
        self.critic = Critic(agent.observations, settings, rng)
        self.optimiser = Adam(self.policy.parameters(), self.critic.parameters())
        self.commands = Commands(lambda: collector.setup.longest)
        self.novelty = Novelty(agent.observations)
        self.credit = Credit(agent, collector.lanes) if settings.delayed_reward else None
        self.recording = Recording()
        self.lower = np.zeros(collector.lanes, bool)
        """The lanes whose episode was asked for less than the best."""
        self.model: UdrlAgent | None = None
        """An agent to train on from that came with no experience. It is imitated at first."""
        self.labelled: Batch = {}
        self.minibatches = torch.zeros(0, 0, dtype=torch.long)
        """The rows of `labelled` for each of the round's remaining updates."""

    def collect(self, progress: float, intervention: int, room: int) -> Arrays:
        collector, commands, starts = self.collector, self.commands, {}
        model = self._imitated(progress)
        for lane in collector.idle:
            self.lower[lane] = lower = commands.baseline is not None and lane < self._lower_lanes
            command = commands.lower(self.rng) if lower else commands.near_top(self.rng)
            command = model.best_command if model else command
            starts[lane] = Start(int(self.rng.integers(SEEDS)), command, False, intervention)
        collector.start(collector.staggered(starts, collector.lanes))
        self._flag_lanes(progress)
        steps = collector.step(model.policy if model else self.policy)
        steps["lower"] = self.lower.copy()
        for lane in steps["ended"].nonzero()[0].tolist():
            start, restarted = collector.starts[lane], steps["rescued"] & steps["terminated"]
            if not (start.cut or restarted[lane]):  # those say nothing of what a whole one earns
                outcome = float(steps["return"][lane]), int(steps["length"][lane])
                commands.note(start.command, *outcome, self.lower[lane])
        self.recording.add(steps)
        return steps

    def _flag_lanes(self, progress: float) -> None:
        """Inputs that the policy has only in training."""
        lower = self.lower[:, None]
        least_std = lower * np.float32(LOWER_STD * (1 - progress))
        self.collector.inputs |= {TOP: ~lower, LEAST_STD: least_std}

    @property
    def fewest_steps(self) -> int:
        return self.collector.lanes

    def collected(self, room: int) -> bool:
        lanes = self.collector.lanes
        return self.recording.count + lanes > self.settings.steps_per_round or room < lanes

    def learn(self, progress: float) -> float:
        if self.learned:
            self._label(self.recording.drain(), progress)
        rows, self.minibatches = self.minibatches[0], self.minibatches[1:]
        batch = {name: column.index_select(0, rows) for name, column in self.labelled.items()}
        loss, rate = self._loss(batch), self.settings.learning_rate * (1 - progress)
        total = loss + self.critic.loss(batch)
        self.optimiser.descend(total, rate, CRITIC_SPEED * rate)
        if self.learned:
            self.labelled = {}
        return loss.item()

    @property
    def learned(self) -> bool:
        return not len(self.minibatches)

    @torch.no_grad()
    def _label(self, steps: Arrays, progress: float) -> None:
        """Give each of a round's steps its targets, and share them out among the updates."""
        settings, policy, model = self.settings, self.policy, self._imitated(progress)
        self._flag_lanes(progress)
        batch = tensors({name: steps[name] for name in self.collector.seen})
        acted = (model.policy if model else policy).in_chunks(batch)
        for network in (policy.best, policy.lower, self.critic.network):
            network.encoder.observe(batch)
        batch = self._with_context(batch, steps["length"] - 1)
        curiosity = self._curiosity(progress)
        hindsight = self._review(batch, steps, curiosity, progress)

        lower, scales = steps["lower"], self.commands.scales()
        z = np.zeros(len(lower), np.float32)
        smoothing = z + settings.label_smoothing * (1 - progress) + CURIOUS_SMOOTHING * curiosity
        if model:
            smoothing[:] = 0
        else:
            z[~lower] = _standardised(hindsight.earning(~lower))
        if lower.any():
            horizon_weight = 0 if self.commands.fixed_length else settings.horizon_weight
            nearer = hindsight.obedience(steps[COMMAND], scales, horizon_weight)
            z[lower] = _standardised(nearer[lower])
            smoothing += lower * OVERSHOOT_SMOOTHING * hindsight.overshoot(steps[COMMAND], scales)

        labels = tensors({"action": steps["action"], "z": z, "smoothing": smoothing, TOP: ~lower})
        self.labelled = batch | self._targets(acted, labels, progress)
        self.labelled |= self.critic.targets(hindsight, labels[TOP])
        size = min(settings.batch_size, len(z))
        updates = ceil(settings.replay_ratio * (IMITATION_EFFORT if model else 1) * len(z) / size)
        passes = [self.rng.permutation(len(z)) for _ in range(ceil(updates * size / len(z)))]
        self.minibatches = torch.tensor(np.concatenate(passes)[: updates * size]).view(-1, size)

    def _review(self, batch: Batch, steps: Arrays, curiosity: float, progress: float) -> Hindsight:
        settings, collector = self.settings, self.collector
        gains = steps["reward"]
        if self.credit:
            steps["reward"] = steps["return"] * steps["ended"]
            gains = self.credit.spread(steps, collector.inputs)
        gains = gains + settings.curiosity * curiosity * self.novelty.bonus(steps)
        # Until an episode has run its course, the size of a return has to be guessed.
        guess = abs(gains).mean() * collector.setup.longest
        size = self.commands.scales()[0] if self.commands.known else guess
        penalty = settings.rescue_penalty * size
        # Charged in full from the start, rescues would frighten the agent off the way on.
        if self.novelty.countable:
            penalty *= min(progress / CURIOUS_UNTIL, 1) ** 2
        else:  # but not a restart, which could then pay
            penalty *= np.where(steps["terminated"], 1, np.interp(progress, *RESCUE_RAMP))
        following = self._with_context(tensors(collector.inputs), collector.lengths)
        return self.critic.review(batch, following, steps, gains, penalty * steps["rescued"])

    def _with_context(self, batch: Batch, lengths: np.ndarray) -> Batch:
        """For the critic. At the top command it is all 0, as it is from the start."""
        shares = (lengths[:, None] / self.collector.setup.longest).clip(max=1)
        elapsed = torch.tensor(2 * shares).float()
        parts = [self.policy.command_features(batch), elapsed, torch.ones_like(elapsed)]
        return batch | {"context": torch.cat(parts, 1) * ~batch[TOP]}

    def _curiosity(self, progress: float) -> float:
        """Full where states can be counted, and elsewhere while the returns show no way on."""
        need = 1 if self.novelty.countable else self.commands.stuck
        return need * max(1 - progress / CURIOUS_UNTIL, 0) * (self.settings.curiosity > 0)

    def _targets(self, acted: Distribution, labels: Batch, progress: float) -> Batch:
        """The distribution that acted, moved towards each action by its advantage."""
        z, taken = labels["z"][:, None], acted.split(labels["action"])
        step = self.settings.ambition * (1 - progress) ** 0.5 * z
        targets = {}
        if discrete := acted.discrete:
            before = discrete.probabilities
            chosen = torch.zeros_like(before).scatter_(-1, taken[0].long()[..., None], 1)
            moved = before.lerp(chosen, step[..., None])
            targets["probabilities"] = moved.lerp(
                discrete.uniform(), labels["smoothing"][:, None, None]
            )
            # A negative target would pay however unlikely its action became, so it stops at 1/e.
            floor = (before + 1e-12).log() - 1
            targets["floor"] = torch.where(targets["probabilities"] < 0, floor, -torch.inf)
        if continuous := acted.continuous:
            targets["mean"] = continuous.mean.lerp(taken[-1], MEAN_SPEED * step)
            # More noise where large draws did well, and less where they did badly.
            evidence = z * (continuous.noise(taken[-1]).square() - 1)
            rounds = self.settings.total_steps / self.settings.steps_per_round
            speed = STD_SPEED * min(STD_ROUNDS / rounds, 1)
            self.policy.log_std.add_(speed * evidence[labels[TOP]].mean(0))
        return targets

    def _loss(self, batch: Batch) -> Tensor:
        """Cross-entropy for choices, and squared error in units of the noise for amounts."""
        policy, top, terms = self.policy, batch[TOP], []
        if policy.obeying:
            # The network that does its best learns from the top command's steps alone.
            best, lower, gate = policy.both(batch)
            errors = binary_cross_entropy_with_logits(gate, top.float(), pos_weight=GATE_LEAN)
            terms.append(GATE_WEIGHT * len(top) * errors)
            outputs = torch.where(top, best, mixed_by(gate, best.detach(), lower))
        else:
            outputs = policy.outputs(batch)
        distribution = policy.distribution(outputs, batch)
        if discrete := distribution.discrete:
            log_probabilities = discrete.log_probabilities.maximum(batch["floor"])
            terms.append(-(batch["probabilities"] * log_probabilities).sum())
            if MASK in batch:
                terms.append(-MASK_WEIGHT * discrete.log_allowed().sum())
        if continuous := distribution.continuous:
            errors = (continuous.mean - batch["mean"]) / continuous.log_std.detach().exp()
            terms.append(errors.square().sum() / 2)
        return sum(terms[1:], terms[0]) / len(outputs)

    @property
    def _lower_lanes(self) -> int:
        return int(self.collector.lanes * self.settings.obedience_share)

    def _imitated(self, progress: float) -> UdrlAgent | None:
        return self.model if progress < IMITATE_UNTIL else None

    def wants_baseline(self, progress: float) -> bool:
        commands = self.commands
        due = self.policy.obeying or progress >= self.settings.obedience_start or commands.perfect
        return due and self._lower_lanes > 0 and commands.known and not self._imitated(progress)

    def know_baseline(self, mean_return: float) -> None:
        """It sets the range of commands, so from now on lower ones are practised."""
        self.commands.baseline = mean_return
        if not self.policy.obeying:
            self.commands.exact = self.commands.top() if self.commands.perfect else None
            self.policy.start_obeying(self.commands.scales())

    def ladder(self, rungs: int) -> np.ndarray:
        if not self.commands.known:  # no episode has run its course: go by those under way
            collector = self.collector
            paces = (collector.returns / collector.lengths.clip(1))[collector.playing]
            return np.array([[max(paces, default=0), 1]]) * collector.setup.longest
        return self.commands.ladder(rungs if self.policy.obeying else 1)

    def experience(self) -> dict[str, Any]:
        return self.critic.state_dict()

    def inherit(self, parent: Trained) -> None:
        assert isinstance(parent.agent, UdrlAgent)
        facts, same_task = parent.agent.facts, parent.agent.task == self.collector.setup.task
        self.commands.first = parent.agent.best_command
        if same_task:  # or returns that are all perfect would pass for all the worst
            self.commands.worst = facts.get("random_return", facts["calibrated_range"][0])
        if parent.experience:
            self.policy.load_state_dict(parent.agent.policy.state_dict())
            self.critic.load_state_dict(unpack(parent.experience))
            if not same_task:  # its returns may be other ones
                self.policy.stop_obeying()
        else:
            self.model = parent.agent


def _standardised(values: np.ndarray) -> np.ndarray:
    z = (values - values.mean()) / (values.std() or 1)
    return z.clip(-LARGEST_ADVANTAGE, LARGEST_ADVANTAGE)
