"""A study is its request and its jobs. Its status is read from theirs."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from core.common.errors import NotFoundError
from core.common.ids import new_id
from core.store.database import Database, Now
from core.store.jobs import ACTIVE, Idempotency, NewJob, check_removable, end, enqueue
from core.store.jobs import earlier as earlier_in
from core.store.tables import jobs, studies


def earlier(db: Database, request: Idempotency) -> str | None:
    return earlier_in(db, request, studies)


def submit(
    db: Database, body: dict[str, Any], new: Sequence[NewJob], request: Idempotency, max_queued: int
) -> str:
    study_id = new_id("study")
    keys = {"idempotency_key": request.key, "fingerprint": request.fingerprint}
    try:
        with db.write() as connection:
            connection.execute(
                studies.insert().values(id=study_id, created_at=Now(), request=body, **keys)
            )
            enqueue(connection, new, max_queued, study_id=study_id)
    except sa.exc.IntegrityError:
        if twin := earlier(db, request):
            return twin
        raise
    return study_id


def get(db: Database, study_id: str) -> sa.Row:
    for row in db.rows(sa.select(studies).where(studies.c.id == study_id)):
        return row
    raise NotFoundError(f"there is no study '{study_id}'")


def page(db: Database, after: int | None, limit: int) -> tuple[list[sa.Row], int | None]:
    return db.page(sa.select(studies), after, limit)


def members(db: Database, study_id: str) -> list[sa.Row]:
    query = sa.select(*jobs.c["id", "algorithm", "status", "setting", "result"])
    return db.rows(query.where(jobs.c.study_id == study_id).order_by(jobs.c.number))


def last_active(db: Database, study_id: str) -> sa.Row | None:
    query = sa.select(jobs.c.id, jobs.c.status).where(jobs.c.study_id == study_id)
    query = query.where(jobs.c.status.in_(ACTIVE)).order_by(jobs.c.number.desc()).limit(1)
    return next(iter(db.rows(query)), None)


def tallies(db: Database, ids: Collection[str]) -> list[sa.Row]:
    """For each study and status: how many jobs, and their summed progress."""
    sums = (sa.func.count().label("jobs"), sa.func.sum(jobs.c.progress).label("progress"))
    query = sa.select(jobs.c.study_id, jobs.c.status, *sums).where(jobs.c.study_id.in_(ids))
    return db.rows(query.group_by(jobs.c.study_id, jobs.c.status))


def cancel(db: Database, study_id: str) -> None:
    with db.write(slow=True) as connection:
        end(connection, jobs.c.study_id == study_id, "cancelled")


def delete(db: Database, study_id: str) -> None:
    get(db, study_id)
    with db.write(slow=True) as connection:
        check_removable(connection, jobs.c.study_id == study_id)
        connection.execute(studies.delete().where(studies.c.id == study_id))
    db.shrink()
