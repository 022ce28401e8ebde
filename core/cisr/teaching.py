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
        *("index", "points", "scores", "learned", "records", "weights", "greedy", "kept"),
        *("search_failures", "search_evaluation_failures", "evaluation_steps", "reported"),
        "trained_before",
    )

    def __init__(self, context: Context, teacher: Teacher) -> None:
        self.context, self.teacher = context, teacher
        self.counts = cohort_sizes(context, teacher)
        self.search = Search(teacher) if isinstance(teacher, Optimized) else None
        self.rounds = teacher.rounds if isinstance(teacher, Optimized) else 0
        self.index, self.trained_before, self.done = 0, 0.0, False
        """Which of `counts` is training, and the `trained` of those before it."""
        self.points: list[list[float]] = []
        self.scores: list[float] = []
        self.learned: list[float] = []
        self.records = Records(context, context.params.students)
        self.search_failures = self.search_evaluation_failures = self.evaluation_steps = 0
        self.reported = False
        self.weights: dict[str, Tensor] = {}
        self.greedy = False
        """Those of the best student in `records`, and its way of acting."""
        self.kept: dict[str, Any] = {}
        """The students to report. During a search, in case it is cut short, its best round's."""
        self.cohort: Cohort | None = None

    @property
    def trained(self) -> float:
        """How many whole trainings of one student the work so far amounts to."""
        under_way = self.counts[self.index] * self.cohort.progress if self.cohort else 0
        return self.trained_before + under_way

    def tick(self, finishing: bool) -> Row | None:
        """While `finishing`, the cohort under way is the last."""
        if self.cohort is None:
            self._plan()
            self.cohort = self._enrol()
            return None
        cohort, searching = self.cohort, self.index < self.rounds
        if not (report := cohort.tick(finishing)):
            return None
        self._record(cohort, report, 0 if searching else sum(self.counts[self.rounds : self.index]))
        ending = cohort.done and finishing
        row = self._score_round(cohort, report) if searching else self._unit_row(report, ending)
        if cohort.done:
            if not searching or self.scores[-1] == max(self.scores):
                self._keep()
            self.evaluation_steps += cohort.world.evaluation_steps
            self.reported |= cohort.world.reported
            self.close()
            self.index, self.trained_before, self.cohort = self.index + 1, self.trained, None
            self.done = ending or self.index == len(self.counts)
        return row

    def outcome(self) -> dict[str, Any]:
        """Its `result`, its best student's `weights`, and what else the job needs of it."""
        result = self.kept["result"] | self._search_failures()
        totals = {name: getattr(self, name) for name in ("evaluation_steps", "reported", "trained")}
        return self.kept | totals | {"result": result, "shortfall": self._shortfall()}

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
        if self.index <= self.rounds:  # each round has records of its own, and so do the reported
            students = self.counts[0] if self.index < self.rounds else self.context.params.students
            self.records = Records(self.context, students)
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
            **self._search_failures(),
        }

    def _search_failures(self) -> dict[str, int | None]:
        names = ("search_failures", "search_evaluation_failures") if self.search else ()
        return {n: getattr(self, n) if self.context.params.failure else None for n in names}

    def _record(self, cohort: Cohort, report: Report, first: int) -> None:
        self.records.add(report, first)
        if cohort.done and (best := self.records.best_student()) >= first:
            self.weights = cohort.students.weights(best - first)
            self.greedy = bool(report.measures["greedy"][best - first])

    def _unit_row(self, report: Report, ending: bool) -> Row | None:
        if self.index + 1 < len(self.counts) and not ending:
            return None
        return {"kind": "unit", **self.records.row(report, _labels(self._ready()))}

    def _keep(self) -> None:
        best, rule = self.records.best_student(), self._ready()
        result = self.records.result() | {"best_student": best}
        result |= _described(rule) if isinstance(rule, Switching) else {}
        student = {"weights": self.weights, "greedy": self.greedy}
        self.kept = {"result": result, "retested": self.records.retested(best), **student}

    def _shortfall(self) -> str | None:
        """What finishing early left undone."""
        if self.index <= self.rounds:
            return (
                f"stopped its search in round {self.index} of {self.rounds}, and reports the"
                " students of the best round, whose figures are flattered by that choice"
            )
        if self.trained == sum(self.counts):
            return None
        students, wanted = len(self.records.last_units), self.context.params.students
        share = (self.trained - sum(self.counts[: self.rounds])) / students
        return f"trained {students} of its {wanted} students, for {share:.0%} of their steps"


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
