"""The fast preset: each action is labelled, in hindsight, with how well it served its command.

A round plays some steps in every lane. A critic gives each step an advantage z, in standard
deviations. The behaviour function is then regressed onto what it does, moved towards the action
taken by z. `earning.py` has the labels for doing its best, and `obedience.py` the others.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from core.data.collector import Collector, Start
from core.data.steps import Recording
from core.envs.observations import Arrays
from core.jobs.checkpoints import unpack
from core.jobs.trainer import Trained
from core.safety.interventions import NONE
from core.udrl.agent import UdrlAgent, has_budget
from core.udrl.budgets import Budgets
from core.udrl.commands import ABOVE_USUAL, Commands
from core.udrl.credit import Credit
from core.udrl.critic import LEFT
from core.udrl.earning import Earning
from core.udrl.fast_policy import LEAST_STD, TOP, FastPolicy
from core.udrl.fitting import OWN
from core.udrl.learner import SEEDS, Learner
from core.udrl.model import Model
from core.udrl.novelty import Novelty
from core.udrl.practice import Practice
from core.udrl.presets import FastSettings
from core.udrl.translation import translated

SCOUT_EVERY, SCOUT_HOLD, SCOUT_UNTIL = 4, 32, 0.25
"""One lane in so many holds each draw for so many steps, for this share of the budget. Noise that
changes at every step never tries waiting, or pushing one way for long."""
CURIOUS_SMOOTHING = 0.08
CURIOUS_UNTIL, IMITATE_UNTIL = 0.5, 0.15
"""Shares of the budget."""
IMITATE_STEPS = 20_000
RESCUE_RAMP = (0, 0.25), (0.1, 1)
"""Shares of the budget, and of its penalty that a rescue then costs."""


class Fast(Learner):
    KEPT = (
        *("rng", "policy", "earning", "practice", "commands", "novelty", "credit"),
        *("budgets", "collector", "recording"),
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
        self.commands = Commands(lambda: collector.setup.longest)
        self.earning = Earning(self.policy, collector.setup, settings, rng)
        self.practice = Practice(self.policy, collector.setup, self.commands, settings, rng)
        self.novelty = Novelty(agent.observations)
        self.credit = Credit(agent, collector.lanes) if settings.delayed_reward else None
        self.budgets = Budgets(self.policy.prices) if self.policy.prices else None
        self.recording = Recording()
        self.model: Model | None = None

    def collect(self, progress: float, intervention: int, room: int) -> Arrays:
        collector, commands, starts = self.collector, self.commands, {}
        model = self._imitated(progress)
        for lane in collector.idle:
            command = commands.lower(self.rng) if lane < self.practice.lanes else commands.top()
            command = commands.first if model else command
            if self.budgets:
                command = self.budgets.extend(command, lane < self.practice.lanes, self.rng)
            seed, hold = int(self.rng.integers(SEEDS)), self._hold(lane, progress)
            starts[lane] = Start(seed, command, intervention=intervention, hold=hold)
        collector.start(collector.staggered(starts, collector.lanes))
        lower = np.arange(collector.lanes) < self.practice.lanes
        if starts or not self.recording.count or TOP not in collector.inputs:
            self._flag_lanes(progress)
        steps = collector.step(model or self.policy)
        steps |= {"lower": lower, "asked": np.array([start.command for start in collector.starts])}
        for lane in steps["ended"].nonzero()[0].tolist():
            start, restarted = collector.starts[lane], steps["rescued"] & steps["terminated"]
            if start.typical and not restarted[lane]:
                self._note(lane, start.command)
        self.recording.add(steps)
        return steps

    def _note(self, lane: int, command: Sequence[float]) -> None:
        collector, lower = self.collector, lane < self.practice.lanes
        earned, length = float(collector.returns[lane]), int(collector.lengths[lane])
        if self.budgets and not lower:
            self.budgets.note(command[2], float(collector.costs[lane]), earned, length)
        if not has_budget(command):
            self.commands.note(command, earned, length, lower, collector.failures[lane] > 0)

    def _hold(self, lane: int, progress: float) -> int:
        # A scout is reckless, and could outrun a teacher.
        guarded = any(option != NONE for option in self.collector.setup.interventions)
        # Held amounts would trip up a body that is learning to walk, so they are a last resort.
        wanted = self.policy.actions.parts or self.commands.lost
        due = lane % SCOUT_EVERY == SCOUT_EVERY - 1 and progress < SCOUT_UNTIL
        return (
            SCOUT_HOLD
            if due and wanted and not (guarded or self.practice.lanes or self.model)
            else 1
        )

    def _flag_lanes(self, progress: float) -> None:
        """Set the inputs that the policy has only in training."""
        scouts = np.array([[start.hold > 1] for start in self.collector.starts], np.float32)
        self.collector.inputs |= self.practice.inputs(len(scouts), progress) | {LEAST_STD: scouts}

    @property
    def fewest_steps(self) -> int:
        return self.collector.lanes

    def collected(self, room: int) -> bool:
        lanes = self.collector.lanes
        return self.recording.count + lanes > self.settings.steps_per_round or room < lanes

    def learn(self, progress: float) -> float:
        if self.learned:
            self._label(self.recording.drain(), progress)
        return (self.earning if self.earning.rows else self.practice).update(progress)

    @property
    def learned(self) -> bool:
        return not self.earning.rows and self.practice.learned

    @torch.no_grad()
    def _label(self, steps: Arrays, progress: float) -> None:
        """Give each of a round's steps its targets."""
        collector, longest = self.collector, self.collector.setup.longest
        self._flag_lanes(progress)
        curiosity, model = self._curiosity(progress), self._imitated(progress)
        steps["gain"] = self._gains(steps, curiosity)
        steps["penalty"] = self._rescue_penalties(steps, steps["gain"], progress)
        if self.budgets:
            steps["penalty"] += self.budgets.charges(steps, progress)
        steps[LEFT] = (longest + 1 - steps["length"][:, None]).clip(0).astype(np.float32)
        left = (longest - collector.lengths[:, None]).clip(0).astype(np.float32)
        following = collector.seen | {LEFT: left}
        steps[OWN] = self.practice.study(steps, following, progress)
        self.earning.study(steps, following, CURIOUS_SMOOTHING * curiosity, progress, model)

    def _gains(self, steps: Arrays, curiosity: float) -> np.ndarray:
        gains = steps["reward"]
        if self.credit:
            steps["reward"] = steps["return"] * steps["ended"]
            gains = self.credit.spread(steps, self.collector.inputs)
        return gains + self.settings.curiosity * curiosity * self.novelty.bonus(steps)

    def _rescue_penalties(self, steps: Arrays, gains: np.ndarray, progress: float) -> np.ndarray:
        # Until an episode has run its course, the size of a return has to be guessed.
        guess = abs(gains).mean() * self.collector.setup.longest
        size = self.commands.scales()[0] if self.commands.known else guess
        penalties = self.settings.rescue_penalty * size * steps["rescued"]
        # Charged in full from the start, rescues would frighten the agent off the way on.
        if self.novelty.countable:
            return penalties * min(progress / CURIOUS_UNTIL, 1) ** 2
        # But not a restart, which could then pay.
        return penalties * np.where(steps["terminated"], 1, np.interp(progress, *RESCUE_RAMP))

    def _curiosity(self, progress: float) -> float:
        """Full where states can be counted, and elsewhere while the returns show no way on."""
        need = 1 if self.novelty.countable else self.commands.stuck
        return need * max(1 - progress / CURIOUS_UNTIL, 0) * (self.settings.curiosity > 0)

    def _imitated(self, progress: float) -> Model | None:
        until = min(IMITATE_UNTIL, IMITATE_STEPS / self.settings.total_steps)
        return self.model if progress < until else None

    @property
    def _lanes_to_lower(self) -> int:
        return int(self.collector.lanes * self.settings.obedience_share)

    def wants_baseline(self, progress: float) -> bool:
        commands = self.commands
        due = self.policy.obeying or progress >= self.settings.obedience_start or commands.perfect
        return due and self._lanes_to_lower > 0 and commands.known and not self._imitated(progress)

    def know_baseline(self, mean_return: float, progress: float) -> None:
        """It sets the range of commands, so from now on lower ones are practised."""
        self.commands.baseline, self.practice.lanes = mean_return, self._lanes_to_lower
        self.collector.playing[: self.practice.lanes] = False
        self.earning.window, self.practice.since = [], progress
        if self.credit:
            self.credit.sums[: self.practice.lanes] = 0
        if not self.policy.obeying:
            (size, usual), longest = self.commands.scales(), self.collector.setup.longest
            self.policy.start_obeying(size, usual, longest, self.settings.horizon_weight)

    def ladder(self, rungs: int) -> np.ndarray:
        if not self.commands.known:  # no episode has run its course: go by those under way
            collector = self.collector
            paces = (collector.returns / collector.lengths.clip(1))[collector.playing]
            return np.array([[max(paces, default=0), 1]]) * collector.setup.longest
        return self.commands.ladder(rungs if self.policy.obeying else 1)

    def frontier(self, rungs: int) -> np.ndarray:
        assert self.budgets
        desired, horizon = self.ladder(1)[-1]
        # It may earn more within a budget than with none, and would give up what was not asked for.
        desired = max([desired, *self.budgets.returns]) + ABOVE_USUAL * self.commands.scales()[0]
        horizon = self.budgets.horizon(horizon)
        return np.array([[desired, horizon, each] for each in self.budgets.frontier(rungs)])

    @property
    def _critics(self) -> torch.nn.Module:
        return torch.nn.ModuleList([self.earning.critic, self.practice.obedience.critic])

    def experience(self) -> dict[str, Any]:
        return self._critics.state_dict()

    def inherit(self, parent: Trained) -> None:
        assert isinstance(parent.agent, UdrlAgent)
        facts, same_task = parent.agent.facts, parent.agent.task == self.collector.setup.task
        self.commands.first = parent.agent.best_command[:2]
        if same_task:  # or returns that are all perfect would pass for all the worst
            self.commands.worst = facts.get("random_return", facts["calibrated_range"][0])
        if parent.experience and parent.agent.budgeted == bool(self.budgets):
            self.policy.load_state_dict(parent.agent.policy.state_dict())
            self._critics.load_state_dict(unpack(parent.experience))
            if not same_task:  # its returns may be other ones
                self.policy.stop_obeying()
        else:
            logged, actions = facts["preset"] == "log", self.policy.actions
            self.model = Model(translated(parent.agent, actions) if logged else parent.agent)
