"""Replies, and the query parameters that several routes share."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import Query
from pydantic import BaseModel, ConfigDict

from api import limits
from core.common.model import Folded
from core.store.database import Record

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Format = Annotated[Literal["json", "csv"], Folded]
Limit = Annotated[int, Query(ge=1, le=limits.LIST_ITEMS, description="The most items to give.")]
After = Annotated[int | None, Query(ge=0, lt=2**62, description="The `next` of the page before.")]
Wait = Annotated[
    float,
    Query(ge=0, le=limits.WAIT_SECONDS, description="Answer once it ends, or after these seconds."),
]


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Page[T](Reply):
    items: list[T]
    next: int | None
    """Pass it as `after` for the next page. Null on the last."""


class JobError(Reply):
    code: str
    message: str


class CheckedJob(Reply):
    algorithm: str
    env: str | None
    dataset: str | None = None
    env_kwargs: dict[str, Any]
    seed: int
    name: str | None
    params: dict[str, Any]
    """With every default filled in."""
    warnings: list[str]


class Job(CheckedJob):
    id: str
    status: Status
    progress: float
    """From 0 to 1."""
    finishing: bool
    """Whether it was told to stop learning early."""
    attempt: int
    """How many times a worker has taken it."""
    error: JobError | None
    result: dict[str, Any] | None
    study_id: str | None
    setting: dict[str, Any] | None
    """In a study: its values from the grid."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, row: Record) -> Self:
        return cls.model_validate({**row.spec, **row._mapping, "env": row.env or None})


class MetricRow(Reply, extra="allow"):
    """The other fields depend on the algorithm."""

    seq: int
    step: int
    seconds: float
    """Time spent training so far."""


class AgentInfo(Reply, extra="allow"):
    """A UDRL agent also has `best_command` and `calibration`."""

    id: str
    job_id: str
    job_name: str | None
    algorithm: str
    env: str | None
    """Null for one that learned from a dataset alone."""
    env_kwargs: dict[str, Any]
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    greedy: bool = False
    """Whether it was measured with its likeliest actions, and so takes them by default."""
    created_at: datetime

    @classmethod
    def of(cls, row: Record) -> Self:
        return cls(
            id=row.id,
            job_id=row.job_id,
            job_name=row.job_name,
            created_at=row.created_at,
            **row.summary,
        )
