"""A study: one job run over a grid of settings and a list of seeds, and summed up by setting."""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from core.common.jsontext import dumps
from core.common.model import Model
from core.common.names import fold, put
from core.jobs.spec import Seed
from core.jobs.statistics import summarise

MAX_JOBS = 1_000
INDICES = ("best_student",)
"""Numbers in a result that name something, and so have no mean."""
RANKED_BY = ("success_rate", "average_return", "mean_return")
TASK = ("algorithm", "env", "env_kwargs", "dataset")
"""Scores can be compared only between settings that agree in these."""


class Study(Model):
    job: dict[str, Any]
    """A job, as for `POST /v1/jobs`."""
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    """For each field, by its dotted path, the values to try. Every combination is a setting."""
    seeds: Annotated[list[Seed], Field(min_length=1)] | None = None
    """Each setting runs once with each seed. By default, once with the job's own."""
    name: str | None = Field(None, max_length=200)
    """A label of your own."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        count = math.prod(map(len, self.grid.values())) * len(self.seeds or [0])
        if count > MAX_JOBS:
            raise ValueError(f"the study has {count} jobs, and the limit is {MAX_JOBS}")
        if any(fold(path) == "seed" for path in self.grid):
            raise ValueError("grid.seed: list seeds under `seeds`")
        lists = {"seeds": self.seeds or [], **{f"grid.{k}": v for k, v in self.grid.items()}}
        for field, values in lists.items():
            if len(set(map(dumps, values))) < len(values):
                raise ValueError(
                    f"{field}: a value is listed twice, which would count one run twice"
                )
        return self

    def settings(self) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each setting, with the job that it makes."""
        for values in itertools.product(*self.grid.values()):
            setting, job = dict(zip(self.grid, values, strict=True)), copy.deepcopy(self.job)
            for path, value in setting.items():
                put(job, path, value)
            yield setting, job


def status(counts: dict[str, int]) -> str:
    """A study's status, from how many of its jobs have each."""
    if set(counts) == {"queued"}:
        return "queued"
    if "queued" in counts or "running" in counts:
        return "running"
    return next((ending for ending in ("cancelled", "failed") if ending in counts), "succeeded")


def summary(runs: Iterable[tuple[dict[str, Any], dict[str, Any] | None]]) -> list[dict[str, Any]]:
    """From (setting, result) pairs: a row for each setting, or for each teacher in each setting."""
    groups: dict[tuple[str, str | None], tuple[dict[str, Any], list[dict[str, Any]]]] = {}
    for setting, result in runs:
        for line in result.get("teachers", [result]) if result else ():
            teacher = line.get("teacher")
            head = {"setting": setting} | ({"teacher": teacher} if teacher else {})
            groups.setdefault((dumps(setting), teacher), (head, []))[1].append(line)
    rows = [head | {"jobs": len(lines)} | _pooled(lines) for head, lines in groups.values()]
    rivals: dict[str, list[list[float]]] = {}
    for row in rows:
        rivals.setdefault(_task(row), []).append(_scores(row))
    tops = {task: max(scores) for task, scores in rivals.items() if min(scores) != max(scores)}
    return [row | {"best": _scores(row) == tops.get(_task(row))} for row in rows]


def _task(row: dict[str, Any]) -> str:
    return dumps([v for path, v in row["setting"].items() if fold(path.split(".")[0]) in TASK])


def _scores(row: dict[str, Any]) -> list[float]:
    # Rounded, so that the return decides between rows that are equally sure.
    return [round(row[name]["mean"], 6) if name in row else -math.inf for name in RANKED_BY]


def _pooled(lines: list[dict[str, Any]]) -> dict[str, Any]:
    """Every figure in the results. Where a job has one value a student, the students are pooled."""
    figures: dict[str, list[float]] = {}
    for line in lines:
        for name, value in line.items():
            for number in value.get("values", ()) if isinstance(value, dict) else [value]:
                if type(number) in (int, float) and name not in INDICES:
                    figures.setdefault(name, []).append(number)
    return {name: summarise(values, name) for name, values in figures.items()}
