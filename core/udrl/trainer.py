"""One UDRL job, a tick at a time: rounds of collecting and learning, then calibration."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from core.data.collector import Collector, Start
from core.data.evaluation import Episode, Evaluation, column
from core.data.habits import ENDLESS_STEPS
from core.data.simulators import Setup
from core.jobs.checkpoints import pack
from core.jobs.statistics import is_better
from core.jobs.trainer import Outcome, Row, Trained, Trainer
from core.nn.policy import RandomPolicy
from core.safety.plans import plan
from core.safety.warnings import constant_trigger, unseen_key
from core.udrl import calibration, limits
from core.udrl.agent import UdrlAgent
from core.udrl.calibration import Command
from core.udrl.classic import Classic
from core.udrl.fast import Fast
from core.udrl.learner import SEEDS, Learner
from core.udrl.metrics import Metrics
from core.udrl.presets import ClassicSettings, FastSettings, Settings
from core.udrl.spec import UdrlJob

MOST_CHECKING = 0.2
"""The share of its steps that a job may spend on finding out whether it has met its target."""
BASELINE_SHARE, BASELINE_EPISODES = 0.005, 200
"""The most of the budget, and the most episodes, that go to random actions."""
FEWEST_BASELINE_STEPS = 100


class UdrlTrainer(Trainer):
    """Its stages, of which all but the first two play scored episodes with no teacher:

    collect, learn  a round
    check           the best command, every so often, or if a target seems met or an episode endless
    baseline        random actions, once
    choose          drawn against likeliest actions
    calibrate       each command of the ladder
    score           the best command
    """

    KEPT = (
        *("rng", "learner", "evaluation", "metrics", "played"),
        *("stage", "ceiling", "ladder", "greedy", "target_reached"),
    )

    def __init__(self, spec: UdrlJob, parent: Trained | None = None, cores: int = 1) -> None:
        self.params = params = spec.params
        self.settings, spaces = Settings.of(params), spec.spaces(spec.shape)
        self.plain = Setup(spec.task, *spaces, params.failure)
        super().__init__(self.plain)
        policy = UdrlAgent.new_policy(*spaces, params.facts(), spec.seed)
        self.agent = UdrlAgent(spec.task, *spaces, policy, params.facts(), habits=self.habits)
        self.teacher, self.parent, self.cores = plan(params.teacher or "none"), parent, cores
        self.rng = np.random.default_rng([spec.seed, 1])
        self.metrics, self.stage = Metrics(), "collect"
        self.played: dict[str, list[Episode]] = {}
        """The scored episodes of each stage."""
        self.ceiling = 0
        """The share of the budget, in steps, that the stage must not pass."""
        self.ladder: list[Command] = []
        """The commands to calibrate, once learning has ended."""
        self.greedy, self.target_reached = not self.agent.actions.parts, False

    def begin(self) -> None:
        params, agent = self.params, self.agent
        guarded = replace(
            self.plain,
            interventions=self.teacher.options,
            episode_limit=params.episode_limit,
            timeout_reward=params.timeout_reward,
        )
        lanes, [rng] = limits.lanes(params, guarded), self.rng.spawn(1)
        self.evaluation = Evaluation(Collector(self.plain, lanes, self.cores, agent.advance))
        collector = Collector(guarded, lanes, self.cores, agent.advance)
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
        return self.probe.steps + self.metrics.steps + self.evaluation.steps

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
        learner, stage = self.learner, self.stage
        if stage == "collect":
            room, progress = self.learning_steps - self.spent, self.metrics.progress
            steps = learner.collect(progress, self.teacher.stage(self._learned), room)
            self.metrics.note(steps, learner.collector.starts)
            if learner.collected(self.learning_steps - self.spent):
                self.stage = "learn"
            return None
        if stage == "learn":
            self.metrics.losses.append(learner.learn(self.metrics.progress))
            return self._check_if_due() if learner.learned else None
        if not self.evaluation.done:
            policy = RandomPolicy(self.agent.actions) if stage == "baseline" else self.agent.policy
            room = self.ceiling - self.spent
            longest = self.plain.longest if stage == "baseline" else self.step_limit
            if stage == "score" and not self.evaluation.episodes[0]:
                room = max(room, longest)  # however small the budget, an agent needs its figure
            self.evaluation.step(policy, room, longest)
            return None
        self.played[stage] = [*self.played.get(stage, ()), *self.evaluation.episodes[0]]
        if stage == "check":
            return self._after_check()
        self._go_on()
        return None

    def _play(self, stage: str, starts: list[Start], ceiling: float) -> None:
        self.stage, self.ceiling = stage, int(ceiling)
        self.evaluation.plan(starts)

    def _starts(self, commands: list[Command]) -> list[Start]:
        return [Start(int(self.rng.integers(SEEDS)), each, self.greedy) for each in commands]

    def _returns(self, stage: str) -> np.ndarray:
        return column(self.played.get(stage, ()), "return")

    def _check_if_due(self) -> Row | None:
        every, target = self.settings.evaluate_every, self.params.target_return
        achieved = self.metrics.achieved_return
        promising = target is not None and achieved is not None and achieved >= target
        wanted = promising or len(self.learner.collector.runaways())
        due = every and (self.metrics.rounds + 1) % every == 0
        if due or (wanted and self.evaluation.steps <= MOST_CHECKING * self.steps):
            return self._check()
        return self._end_round()

    def _check(self) -> Row | None:
        top = calibration.tidy(self.learner.ladder(calibration.RUNGS))[-1]
        starts = self._starts([top] * self.settings.evaluation_episodes)
        self._play("check", starts, self.learning_steps)
        return None

    def _after_check(self) -> Row | None:
        if self.params.target_return is not None:
            verdict = calibration.reaches(self._returns("check"), self.params.target_return)
            if verdict is None and self.evaluation.episodes[0]:
                return self._check()
            self.target_reached = bool(verdict)
        return self._end_round()

    def _end_round(self) -> Row:
        checked = self._returns("check")
        self.played.pop("check", None)
        row = {"step": self.steps, **self.metrics.end_round()}
        row["evaluation_return"] = float(checked.mean()) if len(checked) else None
        row["training_failures"] = self.metrics.failures if self.params.failure else None
        self._go_on()
        return row

    def _go_on(self) -> None:
        """Choose the next stage."""
        learner, played, total = self.learner, self.played, self.settings.total_steps
        if self.stage == "baseline" and played["baseline"] and not self.ladder:
            learner.know_baseline(float(self._returns("baseline").mean()))
        spent = self.learning_steps - self.spent < learner.fewest_steps or self._learned == 1
        if not self.ladder and (spent or self.target_reached or self.finishing):
            self.ladder = calibration.tidy(learner.ladder(calibration.RUNGS))
            learner.collector.close()
        if "baseline" not in played and (self.ladder or learner.wants_baseline(self._learned)):
            starts = self._starts([[0.0, 1.0]] * BASELINE_EPISODES)
            room = min(
                max(BASELINE_SHARE * total, FEWEST_BASELINE_STEPS) + self.plain.longest,
                total - self.spent - self.step_limit,
            )
            starts = [start._replace(greedy=False) for start in starts]
            self._play("baseline", starts, self.spent + room)
        elif self.ladder:
            self._calibrate()
        else:
            self.stage, self.metrics.progress = "collect", self._learned

    def _calibrate(self) -> None:
        """A quarter of the steps go to choosing, half to the ladder and a quarter to the score."""
        played, (*lower, top) = self.played, self.ladder
        allowance = self.settings.calibration_share * self.metrics.steps
        room = self.settings.total_steps - self.spent - self.step_limit
        if "choose" not in played:
            lap = [each for command in lower[::-2] for each in (top, command)] or [top]
            starts = self._starts(calibration.laps(lap, allowance / 8, 1 if lower else 4))
            pairs = [start._replace(greedy=way) for start in starts for way in (False, True)]
            pairs *= not self.target_reached  # it was confirmed for one way of acting
            self._play("choose", pairs, self.spent + room * (0.3 if lower else 0.5))
        elif "calibrate" not in played:
            ways = [calibration.served(played["choose"][way::2], top) for way in (0, 1)]
            self.greedy ^= bool(is_better(ways[not self.greedy], ways[self.greedy]))
            commands = calibration.laps(self.ladder[::-1], allowance / 2, 2) if lower else []
            self._play("calibrate", self._starts(commands), self.spent + room * 0.75)
        elif "score" not in played:
            best = calibration.best_command(played["calibrate"], top)
            commands = calibration.laps([best], allowance / (4 if lower else 2), 8)
            self._play("score", self._starts(commands), self.settings.total_steps)
        else:
            self.stage = "done"
            self.close()

    def close(self) -> None:
        super().close()
        if self.begun:
            with closing(self.learner.collector):
                self.evaluation.collector.close()

    def outcome(self) -> Outcome:
        metrics, target = self.metrics, self.params.target_return
        counted = self.params.failure is not None
        measured = calibration.summarise(self.played["calibrate"], self.played["score"], counted)
        commands = np.vstack([metrics.least, metrics.most, self.ladder])
        trained_range = [commands.min(0).tolist(), commands.max(0).tolist()]
        facts = self.agent.facts | measured | {"trained_range": trained_range}
        if len(random := self._returns("baseline")):
            facts["random_return"] = float(random.mean())
        agent = replace(self.agent, facts=facts, greedy=self.greedy)
        trained = Trained(agent, pack(self.learner.experience()))
        unprotected = self.probe.failures + int(self.evaluation.failures[0])
        result = {
            "agent_id": trained.id,
            "steps": self.steps,
            "rounds": metrics.rounds,
            "mean_return": measured["mean_return"],
            "best_command": measured["best_command"],
            "target_reached": None if target is None else self.target_reached,
            "training_failures": metrics.failures if counted else None,
            "evaluation_failures": unprotected if counted else None,
        }
        missed = None if self.target_reached else target
        warnings = calibration.warnings(
            facts["calibration"], self._returns("score"), random, missed
        )
        if counted and not (metrics.failures or unprotected or metrics.reported):
            warnings += unseen_key(self.params.failure)
        warnings += constant_trigger("params.teacher", metrics.all_rescues / metrics.steps)
        return Outcome(result, [trained], self.habits.warnings + warnings)
