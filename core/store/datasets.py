"""Datasets. One is written a part at a time, and is seen only once it is whole."""

from typing import Any

import sqlalchemy as sa

from core.common.errors import ConflictError, NotFoundError
from core.common.ids import new_id
from core.store.database import Database, Now, take_turns
from core.store.jobs import ACTIVE, QUEUE_LOCK, Idempotency
from core.store.jobs import earlier as earlier_in
from core.store.tables import dataset_parts, datasets, jobs

WHOLE = sa.select(datasets).where(datasets.c.summary.is_not(None))
UNFINISHED = datasets.c.summary.is_(None)


def earlier(db: Database, request: Idempotency) -> str | None:
    return earlier_in(db, request, datasets)


def begin(db: Database, name: str | None) -> str:
    dataset_id = new_id("dataset")
    with db.write() as connection:
        connection.execute(datasets.insert().values(id=dataset_id, name=name, created_at=Now()))
    return dataset_id


def _touch(connection: sa.Connection, dataset_id: str, **values: Any) -> None:
    change = datasets.update().where(datasets.c.id == dataset_id, UNFINISHED)
    if not connection.execute(change.values(created_at=Now(), **values)).rowcount:
        raise ConflictError("the upload stood still for so long that it was dropped; send it again")


def add_part(db: Database, dataset_id: str, number: int, data: bytes) -> None:
    with db.write(slow=True) as connection:
        _touch(connection, dataset_id)
        part = {"dataset_id": dataset_id, "number": number, "data": data}
        connection.execute(dataset_parts.insert(), part)


def complete(db: Database, dataset_id: str, summary: dict[str, Any], request: Idempotency) -> str:
    """Gives its id, or that of its twin if that got in first."""
    keys = {"idempotency_key": request.key, "fingerprint": request.fingerprint}
    try:
        with db.write() as connection:
            _touch(connection, dataset_id, summary=summary, **keys)
    except sa.exc.IntegrityError:
        if twin := earlier(db, request):
            return twin
        raise
    return dataset_id


def _drop_unfinished(db: Database, which: sa.ColumnElement[bool]) -> None:
    if db.rows(sa.select(datasets.c.id).where(UNFINISHED, which)):  # usually, it needs no lock
        with db.write(slow=True) as connection:
            connection.execute(datasets.delete().where(UNFINISHED, which))
        db.shrink()


def drop_unless_whole(db: Database, dataset_id: str) -> None:
    _drop_unfinished(db, datasets.c.id == dataset_id)


def drop_abandoned(db: Database, seconds: float) -> None:
    """Those whose API died while it stored them."""
    _drop_unfinished(db, datasets.c.created_at < Now() - seconds)


def get(db: Database, dataset_id: str) -> sa.Row:
    for row in db.rows(WHOLE.where(datasets.c.id == dataset_id)):
        return row
    raise NotFoundError(f"there is no dataset '{dataset_id}'")


def page(db: Database, after: int | None, limit: int) -> tuple[list[sa.Row], int | None]:
    return db.page(WHOLE, after, limit)


def part(db: Database, dataset_id: str, number: int) -> bytes | None:
    rows = db.rows(sa.select(dataset_parts.c.data).filter_by(dataset_id=dataset_id, number=number))
    return rows[0].data if rows else None


def delete(db: Database, dataset_id: str) -> None:
    get(db, dataset_id)
    needing = sa.select(jobs.c.id).where(jobs.c.status.in_(ACTIVE), jobs.c.dataset_id == dataset_id)
    with db.write() as connection:
        take_turns(connection, QUEUE_LOCK)  # so that no job is queued for it meanwhile
        if job_id := connection.scalar(needing.limit(1)):
            raise ConflictError(f"{job_id} learns from this dataset; let it end first")
        hidden = {"summary": None, "idempotency_key": None}
        connection.execute(datasets.update().where(datasets.c.id == dataset_id).values(hidden))
    drop_unless_whole(db, dataset_id)
