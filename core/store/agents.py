"""Stored agents. They never change, and go when their job is deleted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from core.common.errors import NotFoundError
from core.store import pieces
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

    @property
    def values(self) -> dict[str, bytes]:
        kept = {f"{self.id}.experience": self.experience} if self.experience else {}
        return {f"{self.id}.data": self.data, **kept}


def add(connection: sa.Connection, job_id: str, new: Sequence[NewAgent]) -> None:
    """Their values are in pieces by now."""
    for agent in new:
        row = {"id": agent.id, "job_id": job_id, "summary": agent.summary}
        connection.execute(agents.insert().values(created_at=Now(), **row))


def _missing(agent_id: str) -> NotFoundError:
    return NotFoundError(f"there is no agent '{agent_id}'")


def get(db: Database, agent_id: str) -> sa.Row:
    for row in db.rows(LISTED.where(agents.c.id == agent_id)):
        return row
    raise _missing(agent_id)


def require(db: Database, agent_id: str) -> None:
    if not db.rows(sa.select(agents.c.id).where(agents.c.id == agent_id)):
        raise _missing(agent_id)


def data(db: Database, agent_id: str) -> bytes:
    if (found := pieces.read(db, f"{agent_id}.data")) is None:
        raise _missing(agent_id)
    return found


def experience(db: Database, agent_id: str) -> bytes | None:
    return pieces.read(db, f"{agent_id}.experience")


def page(
    db: Database, after: int | None, limit: int, job_id: str | None
) -> tuple[list[sa.Row], int | None]:
    query = LISTED if job_id is None else LISTED.where(agents.c.job_id == job_id)
    return db.page(query, after, limit)
