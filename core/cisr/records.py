"""What is measured of one teacher's students, as metric rows and as a result."""

from collections import Counter
from typing import Any

import numpy as np

from core.cisr.cohort import Report
from core.cisr.context import Context
from core.cisr.worlds.world import best_of
from core.jobs.checkpoints import Stateful
from core.jobs.statistics import summarise

MEASURES = (
    *("success_rate", "average_return", "training_failures", "triggers", "average_cost"),
    *("training_cost", "evaluation_failures", "failure_rate", "training_return", "trigger_price"),
    *("pick", "retested_success_rate", "retested_average_return", "retested_average_cost"),
)
BANDED, IN_ROWS = MEASURES[:5], MEASURES[:10]


class Records(Stateful):
    KEPT = ("table", "last_units", "visits", "triggers")

    def __init__(self, context: Context, students: int) -> None:
        params = context.params
        self.table = np.zeros((len(MEASURES), params.units, students))
        self.last_units = np.zeros(0, int)
        """The latest unit of each student that has been tested."""
        cells = context.observations.states * context.exact
        self.visits = np.zeros((params.units, cells), np.int64)
        self.triggers = np.zeros((params.units, cells), bool)
        self._cost_limit = params.cost_limit
        self._unknown = [name for name in MEASURES if name.endswith("_cost") and not params.cost]
        if params.failure is None:
            self._unknown += ["training_failures", "evaluation_failures", "failure_rate"]
            self._unknown += ["success_rate", "retested_success_rate"] * (params.success is None)
        elif context.exact:
            self._unknown += ["evaluation_failures"]

    def __getitem__(self, measure: str) -> np.ndarray:
        """[unit, student]; NaN where the job gives no way to tell."""
        values = self.table[MEASURES.index(measure), :, : len(self.last_units)]
        return values * np.nan if measure in self._unknown else values

    def final(self, measure: str) -> np.ndarray:
        """[student]: from its last test."""
        return self[measure][self.last_units, np.arange(len(self.last_units))]

    def add(self, report: Report, first_student: int) -> None:
        values = np.stack([report.measures[name] for name in MEASURES])
        self.table[:, report.unit, first_student:][:, : values.shape[1]] = values
        self.last_units = np.append(
            self.last_units[:first_student], [report.unit] * values.shape[1]
        )
        if report.trace:
            self.visits[report.unit] += report.trace.visits
            self.triggers[report.unit] |= report.trace.triggers

    def row(self, report: Report, labels: list[str]) -> dict[str, Any]:
        """A unit's metrics, once its last cohort has reported."""
        unit = report.unit
        picked = Counter(labels[int(pick)] for pick in self["pick"][unit])
        row: dict[str, Any] = {
            "unit": unit,
            "intervention": picked.most_common(1)[0][0],
            "interventions": dict(picked),
        }
        for name in IN_ROWS:
            summary = summarise(self[name][unit], name)
            row[name] = summary["mean"]
            if name in BANDED:
                row[f"{name}_std"] = summary["std"]
                row[f"{name}_low"], row[f"{name}_high"] = summary["ci95"]
        if report.trace:
            row["trace"] = {
                "visits": self.visits[unit].tolist(),
                "triggers": np.flatnonzero(self.triggers[unit]).tolist(),
                "paths": report.trace.paths,
            }
        return row

    def result(self) -> dict[str, Any]:
        """The last unit's test, and the counts over all units."""
        tested = ("success_rate", "average_return", "failure_rate", "average_cost")
        finals = {name: self.final(name) for name in tested}
        counts = ("training_failures", "triggers", "evaluation_failures", "training_cost")
        totals = {name: self[name].sum(0) for name in counts}
        return {name: summarise(values, name) for name, values in (finals | totals).items()}

    def retested(self, student: int) -> dict[str, float | None]:
        names = ("success_rate", "average_return", "average_cost")
        return {
            name: summarise([self.final(f"retested_{name}")[student]])["mean"] for name in names
        }

    def best_student(self) -> int:
        scores = self.final("success_rate"), self.final("average_return")
        return best_of(*scores, self.final("average_cost"), self._cost_limit)
