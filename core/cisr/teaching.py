"""Everything that one teacher does in a job: any search for its rule, then its cohorts in turn."""

import math
from typing import Any

import numpy as np
from torch import Tensor

from core.cisr.cohort import Cohort, Report
from core.cisr.context import Context
from core.cisr.records import Records
from core.cisr.teacher.kinds import Optimized, Ready, Switching, Teacher, distinct
from core.cisr.teacher.search import Search
from core.jobs.checkpoints import Stateful
from core.jobs.trainer import Row

# Streams of randomness. A teacher's place in the job is no part of a seed, so all teachers meet
# the same luck, and a teacher's figures do not depend on which others are asked for.
STUDENTS, SEARCH_STUDENTS, SEARCH_POINTS = range(3)


class Teaching(Stateful):
    KEPT = (
        *("index", "points", "scores", "learned", "records", "weights", "greedy"),
        *("search_failures", "search_evaluation_failures", "evaluation_steps", "reported"),
    )

    def __init__(self, context: Context, teacher: Teacher) -> None:
        self.context, self.teacher = context, teacher
        self.counts = cohort_sizes(context, teacher)
        self.search = Search(teacher) if isinstance(teacher, Optimized) else None
        self.rounds = teacher.rounds if isinstance(teacher, Optimized) else 0
        self.index = 0
        """Which of `counts` is training."""
        self.points: list[list[float]] = []
        self.scores: list[float] = []
        self.learned: list[float] = []
        self.records = Records(context)
        self.search_failures = self.search_evaluation_failures = self.evaluation_steps = 0
        self.reported = False
        self.weights: dict[str, Tensor] = {}
        self.greedy = False
        """Those of the best student so far, and its way of acting."""
        self.cohort: Cohort | None = None

    @property
    def done(self) -> bool:
        return self.index == len(self.counts)

    @property
    def trained(self) -> float:
        """How many whole trainings of one student the work so far amounts to."""
        under_way = self.counts[self.index] * self.cohort.progress if self.cohort else 0
        return sum(self.counts[: self.index]) + under_way

    def tick(self) -> Row | None:
        if self.cohort is None:
            self._plan()
            self.cohort = self._enrol()
            return None
        report = self.cohort.tick()
        if report is None:
            return None
        searching = self.index < self.rounds
        row = (self._score_round if searching else self._record)(self.cohort, report)
        if self.cohort.done:
            self.evaluation_steps += self.cohort.world.evaluation_steps
            self.reported |= self.cohort.world.reported
            self.close()
            self.index, self.cohort = self.index + 1, None
        return row

    def result(self) -> dict[str, Any]:
        result = self.records.result()
        result["best_student"] = self.records.best_student(self.context.params.students)
        if isinstance(rule := self._ready(), Switching):
            result |= _described(rule)
        if self.search:
            for name in ("search_failures", "search_evaluation_failures"):
                result[name] = getattr(self, name) if self.context.params.failure else None
        return result

    def close(self) -> None:
        if self.cohort:
            self.cohort.world.close()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"cohort": self.cohort and self.cohort.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        if state["cohort"]:
            self.cohort = self._enrol()
            self.cohort.load_state_dict(state["cohort"])

    def _plan(self) -> None:
        if self.search and self.index < self.rounds:
            rng = np.random.default_rng([self.context.seed, SEARCH_POINTS, self.index])
            self.points.append(self.search.propose(self.points, self.scores, rng))
        elif self.search and not self.learned:
            self.learned = self.search.best(self.points, self.scores)

    def _ready(self) -> Ready:
        if isinstance(self.teacher, Optimized):
            return Search(self.teacher).rule(self.learned or self.points[-1])
        return self.teacher

    def _enrol(self) -> Cohort:
        searching = self.index < self.rounds
        stream = (
            [SEARCH_STUDENTS, self.index] if searching else [STUDENTS, self.index - self.rounds]
        )
        seed = [self.context.seed, *stream]
        return Cohort(self.context, self._ready(), self.counts[self.index], seed, not searching)

    def _score_round(self, cohort: Cohort, report: Report) -> Row | None:
        self.search_failures += int(report.measures["training_failures"].sum())
        self.search_evaluation_failures += int(report.measures["evaluation_failures"].sum())
        if not cohort.done:
            return None
        rule = self._ready()
        assert isinstance(rule, Switching)
        self.scores.append(float(report.measures["average_return"].mean()))
        return {
            "kind": "search",
            "round": self.index,
            "score": self.scores[-1],
            "best_score": max(self.scores),
            "rule_text": rule.text,
        }

    def _record(self, cohort: Cohort, report: Report) -> Row | None:
        first = sum(self.counts[self.rounds : self.index])
        self.records.add(report, first)
        students = cohort.students
        if cohort.done and (best := self.records.best_student(first + students.count)) >= first:
            self.weights = students.weights(best - first)
            self.greedy = bool(report.measures["greedy"][best - first])
        if self.index + 1 < len(self.counts):
            return None
        return {"kind": "unit", **self.records.row(report, _labels(self._ready()))}


def cohort_sizes(context: Context, teacher: Teacher) -> list[int]:
    """A cohort for each round of any search, then those whose figures are reported."""
    total, largest = context.params.students, context.largest_cohort
    count = math.ceil(total / largest)
    reported = [(total + index) // count for index in range(count)]
    if not isinstance(teacher, Optimized):
        return reported
    return [min(teacher.students_per_round, largest)] * teacher.rounds + reported


def _labels(teacher: Ready) -> list[str]:
    """A name for each option. Equal options share one; different ones never do."""
    forms = [option.model_dump_json() for option in teacher.options]
    usual = {form: option.label for form, option in zip(forms, teacher.options, strict=True)}
    labels = dict(zip(usual, distinct(usual.values()), strict=True))
    return [labels[form] for form in forms]


def _described(rule: Switching) -> dict[str, Any]:
    return {"rule": rule.model_dump(mode="json", exclude_none=True), "rule_text": rule.text}
