"""Jobs as clients see and change them. What workers do to them is in `claims`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from core.common.errors import ConflictError, KeyReusedError, NotFoundError, QueueFullError
from core.common.ids import new_id
from core.store.database import Database, Now, take_turns
from core.store.tables import agents, checkpoints, datasets, jobs, pieces, studies

ACTIVE = ("queued", "running")
QUEUE_LOCK = 0x7175657565

WHOLE = sa.select(jobs)
MARK = sa.select(*jobs.c["id", "status", "last_seq", "progress"])
"""Changes whenever there is news of a job, and is small however large the job is."""


@dataclass(frozen=True)
class NewJob:
    spec: dict[str, Any]
    warnings: list[str]
    parent_id: str | None = None
    setting: dict[str, Any] | None = None
    dataset_id: str | None = None


@dataclass(frozen=True)
class Idempotency:
    key: str | None = None
    fingerprint: str | None = None


def earlier(db: Database, request: Idempotency, table: sa.Table = jobs) -> str | None:
    """The id that a request with this key was given before."""
    if request.key is None:
        return None
    for row in db.rows(sa.select(table).where(table.c.idempotency_key == request.key)):
        if row.fingerprint != request.fingerprint:
            raise KeyReusedError(
                f"Idempotency-Key: it was used for {row.id}, with another body; send a new key"
            )
        return row.id
    return None


def _named(name: str | None) -> dict[str, str | None]:
    return {"name": name, "folded_name": name and name.casefold()}


def enqueue(
    connection: sa.Connection, new: Sequence[NewJob], max_queued: int, **shared: Any
) -> list[str]:
    take_turns(connection, QUEUE_LOCK)
    queued = connection.scalar(sa.select(sa.func.count()).where(jobs.c.status == "queued")) or 0
    if queued + len(new) > max_queued:
        raise QueueFullError(
            f"{queued} jobs are queued and the limit is {max_queued} (REINS_MAX_QUEUED);"
            " submit again later"
        )
    whole = sa.select(datasets.c.id).where(datasets.c.summary.is_not(None))
    for dataset_id in {job.dataset_id for job in new} - {None}:
        if not connection.scalar(whole.filter_by(id=dataset_id)):
            raise ConflictError(f"dataset: {dataset_id} has just been deleted")
    # A study joins the round that the others have reached, or it would run until it caught up.
    untried = (jobs.c.status == "queued") & (jobs.c.turn > 0) & (jobs.c.attempt == 0)
    first_turn = connection.scalar(sa.select(sa.func.min(jobs.c.turn)).where(untried)) or 1
    rows = [
        {
            **vars(job),
            **_named(job.spec.get("name")),
            "id": new_id("job"),
            "algorithm": job.spec["algorithm"],
            "env": job.spec["env"] or "",
            "turn": 0 if job.setting is None else turn,
        }
        for turn, job in enumerate(new, first_turn)
    ]
    connection.execute(jobs.insert().values(status="queued", created_at=Now(), **shared), rows)
    return [str(row["id"]) for row in rows]


def submit(db: Database, job: NewJob, request: Idempotency, max_queued: int) -> str:
    try:
        with db.write() as connection:
            keys = {"idempotency_key": request.key, "fingerprint": request.fingerprint}
            return enqueue(connection, [job], max_queued, **keys)[0]
    except sa.exc.IntegrityError:
        if job_id := earlier(db, request):  # its twin got in first
            return job_id
        raise


def get(db: Database, job_id: str, part: sa.Select = WHOLE) -> sa.Row:
    for row in db.rows(part.where(jobs.c.id == job_id)):
        return row
    raise NotFoundError(f"there is no job '{job_id}'")


def page(
    db: Database, after: int | None, limit: int, name: str | None = None, **equal: str | None
) -> tuple[list[sa.Row], int | None]:
    filters = {column: value for column, value in equal.items() if value is not None}
    query = WHOLE.filter_by(**filters)
    if name:
        query = query.where(jobs.c.folded_name.contains(name.casefold(), autoescape=True))
    return db.page(query, after, limit)


def rename(db: Database, job_id: str, name: str | None) -> sa.Row:
    with db.write() as connection:
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(_named(name)))
    return get(db, job_id)


def marks(db: Database, ids: Collection[str]) -> dict[str, tuple[str, int, float]]:
    return {row.id: tuple(row[1:]) for row in db.rows(MARK.where(jobs.c.id.in_(ids)))}


def end(
    connection: sa.Connection,
    which: sa.ColumnElement[bool],
    status: str,
    kept: Collection[str] = (),
    **values: Any,
) -> list[str]:
    """End those of the jobs that have not ended, and drop all their values but those `kept`."""
    change = jobs.update().where(which, jobs.c.status.in_(ACTIVE))
    change = change.values(status=status, finished_at=Now(), lease_ends_at=None, **values)
    ended = list(connection.scalars(change.returning(jobs.c.id)))
    connection.execute(checkpoints.delete().where(checkpoints.c.job_id.in_(ended)))
    loose = pieces.c.job_id.in_(ended) & pieces.c.value.not_in(list(kept))
    connection.execute(pieces.delete().where(loose))
    return ended


def cancel(db: Database, job_id: str) -> sa.Row:
    """The status is the flag: from here on the worker's writes are refused, and it stops."""
    with db.write(slow=True) as connection:
        end(connection, jobs.c.id == job_id, "cancelled")
    job = get(db, job_id)
    if job.status != "cancelled":
        raise ConflictError(f"the job has already {job.status}")
    return job


def finish(db: Database, job_id: str) -> sa.Row:
    """The flag stays with the job, so that it outlasts the worker that has it now."""
    begun = jobs.c.status.in_(ACTIVE) & (jobs.c.attempt > 0)
    with db.write() as connection:
        connection.execute(jobs.update().where(jobs.c.id == job_id, begun).values(finishing=True))
    job = get(db, job_id)
    if job.status in ACTIVE and not job.finishing:
        raise ConflictError("the job has not started, so it has no agent to keep; cancel it")
    if job.status in ("failed", "cancelled") or not job.finishing:
        raise ConflictError(f"the job has already ended: it is {job.status}")
    return job


def check_removable(connection: sa.Connection, which: sa.ColumnElement[bool]) -> None:
    active = sa.select(jobs.c.id).where(jobs.c.status.in_(ACTIVE)).limit(1)
    if job_id := connection.scalar(active.where(which)):
        raise ConflictError(f"{job_id} has not ended; cancel it first")
    stored = sa.select(agents.c.id).join(jobs).where(which).correlate(None)
    if job_id := connection.scalar(active.where(jobs.c.parent_id.in_(stored))):
        raise ConflictError(f"{job_id} trains on from an agent stored here; let it end first")


def delete(db: Database, job_id: str) -> None:
    with db.write(slow=True) as connection:
        check_removable(connection, jobs.c.id == job_id)
        removal = jobs.delete().where(jobs.c.id == job_id).returning(jobs.c.study_id, jobs.c.status)
        if not (job := connection.execute(removal).first()):
            raise NotFoundError(f"there is no job '{job_id}'")
        if job.status != "succeeded":
            change = studies.update().where(
                studies.c.id == job.study_id, studies.c.deleted_ending.is_distinct_from("cancelled")
            )
            connection.execute(change.values(deleted_ending=job.status))
    db.shrink()


def backlog(db: Database) -> dict[str, tuple[int, float]]:
    """For `queued` and `running`: how many jobs, and the age in seconds of the oldest."""
    query = sa.select(jobs.c.status, sa.func.count(), Now() - sa.func.min(jobs.c.created_at))
    rows = db.rows(query.where(jobs.c.status.in_(ACTIVE)).group_by(jobs.c.status))
    return dict.fromkeys(ACTIVE, (0, 0.0)) | {status: (count, age) for status, count, age in rows}


def recently_ended(db: Database, seconds: float) -> list[sa.Row]:
    """How many jobs ended within `seconds`, and their mean times, by algorithm and status."""
    with db.read() as connection:
        now = connection.scalar(sa.select(Now())) or 0
        # Materialised, or SQLite reads every job in order to group them without sorting.
        recent = sa.select(
            *jobs.c["algorithm", "status", "created_at", "started_at", "finished_at"]
        )
        ended = recent.where(jobs.c.finished_at > now - seconds).cte().prefix_with("MATERIALIZED").c
        query = sa.select(
            ended.algorithm,
            ended.status,
            sa.func.count().label("jobs"),
            sa.func.avg(ended.started_at - ended.created_at).label("wait"),
            sa.func.avg(ended.finished_at - ended.started_at).label("run"),
        )
        return list(connection.execute(query.group_by(ended.algorithm, ended.status)))
