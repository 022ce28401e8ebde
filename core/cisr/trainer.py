"""A CISR job from start to end: each teacher's series, one after another."""

import time
from typing import Any

import numpy as np

from core.cisr.agent import CisrAgent
from core.cisr.course import Course
from core.cisr.series import Series, cohort_sizes
from core.cisr.spec import CisrJob
from core.cisr.teacher.kinds import distinct, label
from core.cisr.worlds.exact import best_success_rate
from core.common.snapshot import Snapshot
from core.jobs.trainer import Outcome, Row, Trained

STEP_SECONDS = 0.2


class CisrTrainer:
    def __init__(self, spec: CisrJob, parent: Trained | None = None) -> None:
        self.course = course = Course(spec)
        self.labels = distinct(map(label, spec.params.teachers or ()))
        self._students = [sum(cohort_sizes(course, teacher)) for teacher in course.teachers]
        self.results: list[dict[str, Any]] = []
        self.weights: list[dict[str, np.ndarray]] = []
        self.series = self._next_series()

    @property
    def done(self) -> bool:
        return self.series is None

    @property
    def progress(self) -> float:
        return self._trained / sum(self._students)

    def step(self) -> list[Row]:
        """Ticks for a moment. They always come in one order; the clock only picks a pause."""
        deadline = time.monotonic() + STEP_SECONDS
        rows = self.tick()
        while not self.done and time.monotonic() < deadline:
            rows += self.tick()
        return rows

    def tick(self) -> list[Row]:
        """The smallest piece of work after which the state can be saved."""
        assert self.series, "the job is done"
        row, name = self.series.tick(), self.labels[len(self.results)]
        if self.series.done:
            self.results.append({"teacher": name, **self.series.result()})
            self.weights.append(self.series.weights)
            self.series = self._next_series()
        return [{"step": self._steps, "teacher": name, **row}] if row else []

    def save(self) -> Snapshot:
        finished = {str(i): Snapshot(self.results[i], w) for i, w in enumerate(self.weights)}
        series = self.series.save() if self.series else Snapshot()
        return Snapshot.join(finished=Snapshot.join(**finished), series=series)

    def load(self, snapshot: Snapshot) -> None:
        finished = snapshot.part("finished")
        self.results = list(finished.meta.values())
        self.weights = [finished.part(name).tensors for name in finished.meta]
        self.series = self._next_series()
        if self.series:
            self.series.load(snapshot.part("series"))

    def outcome(self) -> Outcome:
        course = self.course
        agents = [
            Trained(CisrAgent(course.task, course.observations, course.actions, w, _facts(result)))
            for result, w in zip(self.results, self.weights, strict=True)
        ]
        teachers = [
            {"teacher": result["teacher"], "agent_id": trained.id, **result}
            for result, trained in zip(self.results, agents, strict=True)
        ]
        lake = course.lake if course.exact else None
        result = {
            "teachers": teachers,
            "steps": self._steps,
            "best_success_rate": best_success_rate(lake) if lake else None,
            "test_episodes": None if lake else course.params.test_episodes,
        }
        return Outcome(result, agents, self._warnings())

    def _warnings(self) -> list[str]:
        """A misspelt `info` key would pass for perfect safety."""
        key = self.course.params.failure and self.course.params.failure.info
        counts = ("training_failures", "evaluation_failures")
        if not key or any(result[name]["mean"] for result in self.results for name in counts):
            return []
        if key in self.course.info_keys():
            return []
        return [
            f"No failure was counted, and a trial step's info had no key '{key}'; check the"
            " spelling of params.failure.info."
        ]

    @property
    def _trained(self) -> float:
        return sum(self._students[: len(self.results)]) + (
            self.series.trained if self.series else 0
        )

    @property
    def _steps(self) -> int:
        return round(self._trained * self.course.params.units * self.course.params.unit_steps)

    def _next_series(self) -> Series | None:
        waiting = self.course.teachers[len(self.results) :]
        return Series(self.course, waiting[0]) if waiting else None


def _facts(result: dict[str, Any]) -> dict[str, Any]:
    student = result["best_student"]
    measures = ("success_rate", "average_return", "training_failures")
    own = {name: result[name]["values"][student] for name in measures}
    return {"teacher": result["teacher"], "student": student, **own}


def warm_up() -> None:
    """Compile the lake's loops, or load them from Numba's cache, before a job needs them."""
    params = {"students": 1, "units": 1, "steps_per_unit": 8}
    job = CisrJob.model_validate(
        {"algorithm": "cisr", "env": "reins/FrozenLake-v0", "params": params}
    )
    trainer = CisrTrainer(job.prepare()[0])
    while not trainer.done:
        trainer.step()
