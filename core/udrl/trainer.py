"""One UDRL job, a short step at a time: rounds of playing and fitting, then calibration."""

from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from core.common.snapshot import Snapshot
from core.episodes import Episodes
from core.jobs.trainer import Outcome, Row, Trained
from core.safety.plans import plan
from core.udrl import calibration, limits
from core.udrl.agent import UdrlAgent
from core.udrl.arena import Arena
from core.udrl.champion import Champion
from core.udrl.classic import Classic
from core.udrl.fast import Fast
from core.udrl.recipe import Recipe
from core.udrl.spec import UdrlJob
from core.udrl.state import State

MOST_CHECKING = 0.2
"""The share of its steps that a job may spend on finding out whether it has met its target."""
INHERITED = ("baseline", "baseline_steps", "trained_range")


class UdrlTrainer:
    def __init__(self, spec: UdrlJob, parent: Trained | None = None) -> None:
        self.spec, self.shape = spec, spec.task.shape()
        params: Any = spec.params  # prepared, so no default is left as None
        self.params, shape = params, self.shape
        blank = UdrlAgent(spec.task, *spec.spaces(shape), {}, params.facts())
        preset = Fast if params.preset == "fast" else Classic
        self.recipe: Recipe = preset(blank, params, np.random.default_rng(spec.seed))
        self.arena, self.champion = Arena(spec, shape.step_limit), Champion()
        self.teacher = plan(params.teacher or "none")
        self.state = State(usual_length=params.episode_limit)
        self.played: list[Episodes] = []
        uncalibrated = int(params.total_steps * (1 - params.calibration_share))
        self.learning_steps = uncalibrated - min(shape.step_limit, params.total_steps // 4)
        if parent and parent.experience:
            self.recipe.load(parent.experience.part("recipe"))
            self.state = replace(self.state, **parent.experience.meta["state"])
            for name, weights in self.recipe.agent.weights.items():
                weights[:] = parent.agent.weights[name]

    @property
    def done(self) -> bool:
        return self.state.stage == "done"

    @property
    def progress(self) -> float:
        return 1.0 if self.done else self._learned * 0.95

    @property
    def _learned(self) -> float:
        by_rounds = self.state.rounds / (self.params.rounds or np.inf)
        return min(max(self.state.steps / max(self.learning_steps, 1), by_rounds), 1.0)

    @property
    def _agent(self) -> UdrlAgent:
        """The agent as it would be stored now."""
        agent, state = self.recipe.agent, self.state
        facts = agent.facts | {"sharpness": self.recipe.sharpness(), "bias": state.bias}
        weights = self.champion.weights if state.use_champion else agent.weights
        return replace(agent, weights=weights, facts=facts)

    def step(self) -> list[Row]:
        state = self.state
        state.ticks += 1
        rng = np.random.default_rng([self.spec.seed, state.ticks])
        if state.stage == "practise" and not state.queue:
            state.queue = np.column_stack(self.recipe.assign(rng, self._learned)).tolist()
        if state.queue:
            self._play_some(rng)
        if state.queue:
            return []
        if state.stage == "practise":
            self._remember()
        if state.stage == "fit":
            return self._fit(rng)
        after = {"evaluate": self._judge, "probe": self._correct, "calibrate": self._finish}
        return after[state.stage]()

    def _room(self, learning: bool) -> int:
        """How many more episodes the budget is sure to hold."""
        if learning:
            return (self.learning_steps - self.state.steps) // self.params.episode_limit
        return (self.params.total_steps - self.state.steps) // self.shape.step_limit

    def _play_some(self, rng: np.random.Generator) -> None:
        state, learning = self.state, self.state.stage == "practise"
        count = max(1, min(limits.episodes_at_once(state.usual_length), self._room(learning)))
        wave, state.queue = np.array(state.queue[:count]), state.queue[count:]
        commands, seeds = wave[:, :2], rng.integers(2**62, size=len(wave))
        if learning:
            guard = self.teacher.options[self.teacher.stage(self._learned)]
            episodes = self.arena.practise(
                self.recipe.agent, commands, wave[:, 2] > 0, seeds, guard
            )
            self.played.append(episodes)
            state.training_failures += int(episodes.each["failures"].sum())
        else:
            episodes = self.arena.evaluate(self._agent, commands, seeds)
            state.trials += np.column_stack([commands, episodes.returns, episodes.lengths]).tolist()
            state.evaluation_failures += int(episodes.each["failures"].sum())
            state.evaluation_steps += int(episodes.ends[-1])
        state.steps += int(episodes.ends[-1])
        state.usual_length = float(episodes.lengths.mean())
        if self._room(learning) < 1:
            state.queue = []

    def _remember(self) -> None:
        state, episodes = self.state, Episodes.join(self.played)
        self.played = []
        returns, misses = state.note_round(episodes)
        contest = [self.teacher.stage(self._learned), state.practised_lower]
        self.champion.consider(self.recipe.agent.weights, returns, misses, contest)
        state.updates_owed, state.updates_done = self.recipe.remember(episodes), 0
        state.stage = "fit"

    def _fit(self, rng: np.random.Generator) -> list[Row]:
        state, params = self.state, self.params
        at_once = limits.updates_at_once(params, self.recipe.agent)
        updates = min(state.updates_owed - state.updates_done, at_once)
        # A diverging network is reported as such, not through a trail of overflow warnings.
        with np.errstate(all="ignore"):
            loss = self.recipe.learn(rng, updates, self._learned)
        state.row["loss"] += loss * updates / state.updates_owed
        state.updates_done += updates
        if state.updates_done < state.updates_owed:
            return []
        state.rounds += 1
        due = params.evaluate_every and state.rounds % params.evaluate_every == 0
        promising = (
            params.target_return is not None
            and state.row["achieved_return"] >= params.target_return
            and state.evaluation_steps <= MOST_CHECKING * state.steps
        )
        if (due or promising) and self._room(learning=True) > params.evaluation_episodes:
            return self._evaluate()
        return self._end_round()

    def _evaluate(self) -> list[Row]:
        best = self._ladder()[-1].tolist()
        self.state.stage, self.state.queue = "evaluate", [best] * self.params.evaluation_episodes
        return []

    def _judge(self) -> list[Row]:
        if self.params.target_return is not None:
            verdict = calibration.reaches(self.state.trials, self.params.target_return)
            if verdict is None and self._room(learning=True) > 0:
                return self._evaluate()
            self.state.target_reached = bool(verdict)
        return self._end_round()

    def _end_round(self) -> list[Row]:
        state = self.state
        evaluated = float(np.array(state.trials)[:, 2].mean()) if state.trials else None
        state.stage = "practise"
        if not state.target_reached:
            state.trials = []
        if state.target_reached or self._learned == 1 or self._room(learning=True) < 1:
            state.use_champion = not state.target_reached and self.champion.beats_the_latest
            self._calibrate(probe=state.practised_lower and not state.trials)
        row = {"step": state.steps, "round": state.rounds, **state.row}
        failures = state.training_failures if self.params.failure else None
        return [row | {"evaluation_return": evaluated, "training_failures": failures}]

    def _calibrate(self, probe: bool) -> None:
        state, ladder = self.state, self._ladder()
        allowance = self.params.calibration_share * state.steps
        probes = calibration.probes(ladder, allowance) if probe else []
        state.stage = "probe" if probes else "calibrate"
        state.queue = probes or calibration.schedule(ladder, allowance)

    def _correct(self) -> list[Row]:
        self.state.bias, self.state.trials = calibration.steady_bias(self.state.trials), []
        self._calibrate(probe=False)
        return []

    def _ladder(self) -> np.ndarray:
        return calibration.tidy(self.recipe.ladder(calibration.RUNGS))

    def _finish(self) -> list[Row]:
        self.state.stage = "done"
        self.arena.close()
        return []

    def outcome(self) -> Outcome:
        state, target = self.state, self.params.target_return
        measured = calibration.summarise(state.trials)
        facts = self._agent.facts | measured | {"trained_range": state.trained_range}
        weights = {name: array.copy() for name, array in self._agent.weights.items()}
        carried = Snapshot({name: getattr(state, name) for name in INHERITED})
        trained = Trained(
            replace(self._agent, weights=weights, facts=facts),
            Snapshot.join(recipe=self.recipe.save(), state=carried),
        )
        counted = self.params.failure is not None
        result = {
            "agent_id": trained.id,
            "steps": state.steps,
            "rounds": state.rounds,
            "mean_return": measured["mean_return"],
            "best_command": measured["best_command"],
            "target_reached": None if target is None else state.target_reached,
            "training_failures": state.training_failures if counted else None,
            "evaluation_failures": state.evaluation_failures if counted else None,
        }
        missed = None if state.target_reached else target
        warnings = calibration.warnings(state.trials, state.baseline, missed)
        return Outcome(result, [trained], warnings)

    def save(self) -> Snapshot:
        return Snapshot.join(
            state=Snapshot(asdict(self.state)),
            recipe=self.recipe.save(),
            champion=self.champion.save(),
            **({"played": Episodes.join(self.played).snapshot()} if self.played else {}),
        )

    def load(self, snapshot: Snapshot) -> None:
        self.state = State(**deepcopy(snapshot.meta["state"]))
        self.recipe.load(snapshot.part("recipe"))
        self.champion.load(snapshot.part("champion"))
        if "played" in snapshot.meta:
            self.played = [Episodes.restore(snapshot.part("played"))]
