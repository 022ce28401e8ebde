"""One UDRL job, a tick at a time: rounds of collecting and learning, then calibration."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from core.data.collector import Collector
from core.data.habits import ENDLESS_STEPS
from core.data.simulators import Setup
from core.jobs.checkpoints import pack
from core.jobs.trainer import Outcome, Row, Trained, Trainer
from core.safety.plans import plan
from core.safety.warnings import constant_trigger, unseen_key
from core.udrl import calibration, limits
from core.udrl.agent import UdrlAgent
from core.udrl.calibration import Command
from core.udrl.calibrator import Calibrator
from core.udrl.classic import Classic
from core.udrl.fast import Fast
from core.udrl.learner import Learner
from core.udrl.metrics import Metrics
from core.udrl.presets import ClassicSettings, FastSettings, Settings
from core.udrl.spec import UdrlJob

MOST_CHECKING = 0.2
"""The share of its steps that a job may spend on finding out whether it has met its target."""


class UdrlTrainer(Trainer):
    """It is at one of the stages `collect`, `learn`, `measure` and `done`.

    It checks the best command every so often, or if a target seems met or an episode endless.
    """

    KEPT = ("learner", "calibrator", "metrics", "stage", "target_reached")

    def __init__(self, spec: UdrlJob, parent: Trained | None = None, cores: int = 1) -> None:
        self.params = params = spec.params
        self.settings, spaces = Settings.of(params), spec.spaces(spec.shape)
        self.plain = Setup(spec.task, *spaces, params.failure, cost=params.cost)
        super().__init__(self.plain)
        policy = UdrlAgent.new_policy(*spaces, params.facts(), spec.seed)
        self.agent = UdrlAgent(spec.task, *spaces, policy, params.facts(), habits=self.habits)
        self.teacher, self.parent, self.cores = plan(params.teacher or "none"), parent, cores
        self.rng = np.random.default_rng([spec.seed, 1])
        self.metrics, self.stage, self.target_reached = Metrics(), "collect", False

    def begin(self) -> None:
        params, agent = self.params, self.agent
        guarded = replace(
            self.plain,
            interventions=self.teacher.options,
            episode_limit=params.episode_limit,
            timeout_reward=params.timeout_reward,
        )
        lanes, [rng] = limits.lanes(params, guarded), self.rng.spawn(1)
        self.calibrator = Calibrator(agent, self.plain, lanes, self.cores, self.rng)
        collector = Collector(guarded, lanes, self.cores, agent)
        self.learner: Learner = (
            Fast(agent, collector, FastSettings.of(params), rng)
            if params.preset == "fast"
            else Classic(agent, collector, ClassicSettings.of(params), rng)
        )
        if self.parent:
            self.learner.inherit(self.parent)

    @property
    def done(self) -> bool:
        return self.stage == "done"

    @property
    def progress(self) -> float:
        return 1.0 if self.done else self.metrics.progress * 0.95

    @property
    def steps(self) -> int:
        return self.probe.steps + self.metrics.steps + self.calibrator.evaluation.steps

    @property
    def spent(self) -> int:
        """Of the budget. Seeing that an episode does not end is not charged to it."""
        return self.steps - ENDLESS_STEPS * self.habits.endless

    @property
    def learning_steps(self) -> int:
        total, share = self.settings.total_steps, self.settings.calibration_share
        return int(total * (1 - share)) - min(2 * self.step_limit, total // 4)

    @property
    def step_limit(self) -> int:
        """The steps to allow for a scored episode. With no limit, as many as have been usual."""
        usual = self.metrics.usual_length if self.plain.unbounded else None
        return usual or self.plain.longest

    @property
    def _learned(self) -> float:
        by_rounds = self.metrics.rounds / (self.params.rounds or np.inf)
        by_steps = self.spent / max(self.learning_steps, 1)
        return min(max(by_steps, by_rounds, self.metrics.progress), 1.0)

    def work(self) -> Row | None:
        learner, calibrator = self.learner, self.calibrator
        if self.stage == "collect":
            room, progress = self.learning_steps - self.spent, self.metrics.progress
            steps = learner.collect(progress, self.teacher.stage(self._learned), room)
            self.metrics.note(steps, learner.collector.starts)
            if learner.collected(room - len(steps["lane"])):
                self.stage = "learn"
        elif self.stage == "learn":
            self.metrics.losses.append(learner.learn(self.metrics.progress))
            return self._check_if_due() if learner.learned else None
        elif calibrator.tick(self.step_limit):
            if calibrator.stage == "check":
                return self._after_check()
            if (
                calibrator.stage == "baseline"
                and calibrator.played["baseline"]
                and not calibrator.ladder
            ):
                learner.know_baseline(float(calibrator.returns("baseline").mean()), self._learned)
            self._go_on()
        return None

    def _check_if_due(self) -> Row | None:
        every, target = self.settings.evaluate_every, self.params.target_return
        achieved = self.metrics.achieved_return
        promising = target is not None and achieved is not None and achieved >= target
        wanted = promising or len(self.learner.collector.runaways())
        due = every and (self.metrics.rounds + 1) % every == 0
        if due or (wanted and self.calibrator.evaluation.steps <= MOST_CHECKING * self.steps):
            return self._check()
        return self._end_round()

    def _check(self) -> Row | None:
        starts = self.calibrator.starts(self._ladder()[-1:] * self.settings.evaluation_episodes)
        self.calibrator.play("check", starts, self.learning_steps - self.spent)
        self.stage = "measure"
        return None

    def _ladder(self) -> list[Command]:
        return calibration.tidy(self.learner.ladder(calibration.RUNGS), self.agent.budgeted)

    def _after_check(self) -> Row | None:
        if (target := self.params.target_return) is not None:
            verdict = calibration.reaches(self.calibrator.returns("check"), target)
            if verdict is None and self.calibrator.evaluation.episodes[0]:
                return self._check()
            self.target_reached = bool(verdict)
        return self._end_round()

    def _end_round(self) -> Row:
        checked = self.calibrator.returns("check")
        self.calibrator.played.pop("check", None)
        row = {"step": self.steps, **self.metrics.end_round()}
        row["evaluation_return"] = float(checked.mean()) if len(checked) else None
        row["training_failures"] = self.metrics.failures if self.params.failure else None
        self._go_on()
        return row

    def _go_on(self) -> None:
        """Choose the next stage."""
        learner, calibrator, total = self.learner, self.calibrator, self.settings.total_steps
        spent = self.learning_steps - self.spent < learner.fewest_steps or self._learned == 1
        if not calibrator.ladder and (spent or self.target_reached or self.finishing):
            calibrator.ladder = self._ladder()
            if self.plain.cost:
                calibrator.frontier = calibration.tidy_frontier(learner.frontier(calibration.RUNGS))
            learner.collector.close()
        self.stage, room = "measure", total - self.spent
        allowance = self.settings.calibration_share * self.metrics.steps
        wanted = calibrator.ladder or learner.wants_baseline(self._learned)
        if wanted and "baseline" not in calibrator.played:
            calibrator.begin_baseline(total, room - self.step_limit)
        elif not calibrator.ladder:
            self.stage, self.metrics.progress = "collect", self._learned
        # A target was confirmed for one way of acting, so there is none to choose.
        elif not calibrator.begin_next(allowance, room, self.step_limit, not self.target_reached):
            self.stage = "done"
            self.close()

    def close(self) -> None:
        super().close()
        if self.begun:
            with closing(self.learner.collector):
                self.calibrator.evaluation.collector.close()

    def outcome(self) -> Outcome:
        metrics, calibrator, target = self.metrics, self.calibrator, self.params.target_return
        counted = self.params.failure is not None
        asked = [command[:2] for command in (*calibrator.ladder, *calibrator.frontier)]
        commands = np.vstack([metrics.least, metrics.most, asked])
        facts = self.agent.facts | calibrator.facts()
        facts["trained_range"] = [commands.min(0).tolist(), commands.max(0).tolist()]
        agent = replace(self.agent, facts=facts, greedy=calibrator.greedy)
        trained = Trained(agent, pack(self.learner.experience()))
        unprotected = self.probe.failures + int(calibrator.evaluation.failures[0])
        result = {
            "agent_id": trained.id,
            "steps": self.steps,
            "rounds": metrics.rounds,
            "mean_return": facts["mean_return"],
            "best_command": facts["best_command"],
            "target_reached": None if target is None else self.target_reached,
            "training_failures": metrics.failures if counted else None,
            "evaluation_failures": unprotected if counted else None,
        }
        warnings = calibrator.warnings(facts)
        if target is not None and not self.target_reached:
            warnings.append(
                f"The budget ran out before a mean return of {target:g} was confirmed; the agent's"
                f" is {facts['mean_return']:.4g}. Raise total_steps, or train on with from_agent."
            )
        if counted and not (metrics.failures or unprotected or metrics.reported):
            warnings += unseen_key(self.params.failure)
        warnings += constant_trigger("params.teacher", metrics.all_rescues / metrics.steps)
        return Outcome(result, [trained], self.habits.warnings + warnings)
