"""A UDRL job that learns from a dataset and, given a simulator, is then calibrated in it."""

from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from core.agents.agent import COMMAND_FIELDS
from core.data.logs.log import Log
from core.data.simulators import Setup
from core.envs.actions import Actions
from core.jobs.trainer import Outcome, Row, Trained, Trainer
from core.udrl import calibration, limits
from core.udrl.agent import UdrlAgent, has_budget
from core.udrl.calibration import RUNGS, Command
from core.udrl.calibrator import Calibrator
from core.udrl.hindsight import ReplayBuffer
from core.udrl.logged import LoggedEpisodes
from core.udrl.networks import LogPolicy
from core.udrl.offline import Offline
from core.udrl.presets import LogSettings
from core.udrl.spec import UdrlJob
from core.udrl.translation import translated

FEW_EPISODES = 30


class LogTrainer(Trainer):
    KEPT = ("learner", "calibrator", "losses", "stage")

    def __init__(self, spec: UdrlJob, log: Log, cores: int = 1) -> None:
        self.spec, self.log, self.cores, params = spec, log, cores, spec.params
        self.settings, observations = LogSettings.of(params), spec.logged_observations(log.summary)
        own = Actions(log.summary["action_space"])
        actions = Actions(spec.shape.actions) if spec.env else own
        self.setup = Setup(spec.task, observations, actions, params.failure, cost=params.cost)
        super().__init__(self.setup)
        facts = params.facts() | {"budgeted": log.summary["costs"] is not None, "dataset": log.id}
        facts["columns"] = log.summary["columns"]["observations"]
        policy = UdrlAgent.new_policy(observations, own, facts, spec.seed)
        self.learned = UdrlAgent(spec.task, observations, own, policy, facts, not own.parts)
        """With the log's own actions."""
        self.losses: list[float] = []
        self.stage = "learn"

    def begin(self) -> None:
        agent, buffer = self.learned, ReplayBuffer()
        buffer.hold(*self.log.load())
        assert isinstance(agent.policy, LogPolicy)
        rngs = np.random.default_rng([self.spec.seed, 1]).spawn(2)
        self.episodes = LoggedEpisodes(buffer, rngs[0])
        self.learner = Offline(
            agent.policy, agent.observations, self.episodes, self.settings, rngs[0]
        )
        lanes = limits.lanes(self.spec.params, self.setup) if self.spec.env else 1
        commander = replace(agent, actions=self.setup.actions)
        self.calibrator = Calibrator(commander, self.setup, lanes, self.cores, rngs[1])
        self.calibrator.greedy = agent.greedy

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self._translate()

    def _translate(self) -> None:
        if self.spec.env:
            self.calibrator.agent = translated(self.learned, self.setup.actions)

    @property
    def done(self) -> bool:
        return self.stage == "done"

    @property
    def progress(self) -> float:
        return 0.9 * self.learner.progress if self.begun and not self.done else float(self.done)

    def work(self) -> Row | None:
        if self.stage == "measure":
            if self.calibrator.tick(self.setup.longest):
                self._measure_on()
            return None
        learner = self.learner
        if self.finishing:
            learner.finish()
        self.losses.append(learner.update())
        if learner.updates:
            return None
        rounds, loss, self.losses = len(learner.losses), fmean(self.losses), []
        if learner.done:
            self._end_learning()
        step = rounds * learner.round_updates * self.settings.batch_size
        return {"step": step, "round": rounds, "loss": loss, "held_out_loss": learner.losses[-1]}

    def _commands(self) -> tuple[list[Command], list[Command]]:
        episodes, budgeted = self.episodes, self.learned.budgeted
        frontier = calibration.tidy_frontier(episodes.frontier(RUNGS)) if budgeted else []
        return calibration.tidy(episodes.ladder(RUNGS), budgeted), frontier

    def _end_learning(self) -> None:
        self.stage = "measure" if self.spec.env else "done"
        if self.spec.env:
            calibrator, (ladder, frontier) = self.calibrator, self._commands()
            calibrator.ladder, calibrator.frontier = ladder, frontier if self.setup.cost else []
            self._translate()
            calibrator.begin_baseline(self.settings.total_steps, self._room - self.setup.longest)

    @property
    def _room(self) -> int:
        return self.settings.total_steps - self.probe.steps - self.calibrator.evaluation.steps

    def _measure_on(self) -> None:
        if not self.calibrator.begin_next(
            self.settings.total_steps, self._room, self.setup.longest
        ):
            self.stage = "done"
            self.close()

    def close(self) -> None:
        super().close()
        if self.begun:
            self.calibrator.evaluation.collector.close()

    def _logged_facts(self) -> dict[str, Any]:
        """What the log says, with nothing that would pass for a measurement."""
        ladder, frontier = self._commands()
        rows = [
            dict(
                zip(COMMAND_FIELDS, (c[0], int(c[1]), c[2] if has_budget(c) else None), strict=True)
            )
            for c in (*ladder, *frontier)
        ]
        return {
            "logged_commands": rows,
            "best_command": {name: rows[len(ladder) - 1][name] for name in COMMAND_FIELDS[:2]},
            "trained_range": self.episodes.remaining_range(),
            "calibration": [],
            "mean_return": None,
            **calibration.budget_facts(rows[len(ladder)] if frontier else None),
        }

    def outcome(self) -> Outcome:
        calibrator, learner, buffer = self.calibrator, self.learner, self.episodes.buffer
        facts, agent, warnings = self.learned.facts | self._logged_facts(), self.learned, []
        if self.spec.env:
            facts |= calibrator.facts()
            agent = replace(calibrator.agent, greedy=calibrator.greedy, habits=self.habits)
            warnings = self.habits.warnings + calibrator.warnings(facts)
        if (episodes := len(buffer.lengths)) < FEW_EPISODES:
            warnings.append(
                f"The log has only {episodes} episodes, which say little of what earns what. If its"
                " episodes are long, cut them into shorter ones."
            )
        if not np.ptp(buffer.returns):
            warnings.append("All episodes earned the same, so the agent can only imitate them.")
        trained = Trained(replace(agent, facts=facts))
        failures = self.probe.failures + int(calibrator.evaluation.failures[0])
        result = {
            "agent_id": trained.id,
            "steps": self.probe.steps + calibrator.evaluation.steps,
            "rounds": len(learner.losses),
            "held_out_loss": learner.losses[-1],
            "mean_return": facts["mean_return"],
            "best_command": facts["best_command"],
            "evaluation_failures": failures if self.setup.failure else None,
        }
        return Outcome(result, [trained], warnings)
