"""Stored agents. They never change, and go when their job is deleted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from core.common.errors import NotFoundError
from core.store.database import Database, Now
from core.store.tables import agents, jobs

LISTED = sa.select(
    *agents.c["number", "id", "job_id", "created_at", "summary"], jobs.c.name.label("job_name")
).join_from(agents, jobs)


@dataclass(frozen=True)
class NewAgent:
    id: str
    summary: dict[str, Any]
    data: bytes
    experience: bytes | None


def add(connection: sa.Connection, job_id: str, new: Sequence[NewAgent]) -> None:
    for agent in new:
        connection.execute(agents.insert().values(job_id=job_id, created_at=Now(), **vars(agent)))


def get(db: Database, agent_id: str, columns: Sequence[str] = ()) -> sa.Row:
    query = sa.select(*agents.c[tuple(columns)]) if columns else LISTED
    for row in db.rows(query.where(agents.c.id == agent_id)):
        return row
    raise NotFoundError(f"there is no agent '{agent_id}'")


def page(
    db: Database, after: int | None, limit: int, job_id: str | None
) -> tuple[list[sa.Row], int | None]:
    query = LISTED if job_id is None else LISTED.where(agents.c.job_id == job_id)
    return db.page(query, after, limit)
