"""Metric rows, numbered 1, 2, 3 … within each job."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from core.common.jsontext import dumps
from core.store.database import Database
from core.store.tables import jobs, metrics


def append(
    connection: sa.Connection, job_id: str, rows: Sequence[dict[str, Any]], last_seq: int
) -> None:
    """Rows that are stored already, as when a call is repeated, stay as they are."""
    new = [
        {
            "job_id": job_id,
            "seq": row["seq"],
            "row": dumps({key: value for key, value in row.items() if key != "trace"}),
            "trace": dumps(row) if row.get("trace") else None,
        }
        for row in rows
        if row["seq"] > last_seq
    ]
    if new:
        connection.execute(metrics.insert(), new)
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(last_seq=new[-1]["seq"]))


def _select(job_id: str, column: str) -> sa.Select:
    query = sa.select(metrics.c.seq, metrics.c[column].label("text"))
    return query.where(metrics.c.job_id == job_id).order_by(metrics.c.seq)


def after(db: Database, job_id: str, seq: int, limit: int | None) -> list[sa.Row]:
    query = _select(job_id, "row").where(metrics.c.seq > seq)
    # An upper bound, not LIMIT, so that no query plan can read more than the page.
    return db.rows(query if limit is None else query.where(metrics.c.seq <= seq + limit))


def picked(db: Database, job_id: str, seqs: Sequence[int]) -> list[sa.Row]:
    return db.rows(_select(job_id, "row").where(metrics.c.seq.in_(seqs)))


def traced(db: Database, job_id: str, seq: int, limit: int) -> list[sa.Row]:
    """Rows that have a `trace`, with it."""
    query = _select(job_id, "trace").where(metrics.c.seq > seq, metrics.c.trace.is_not(None))
    return db.rows(query.limit(limit))
