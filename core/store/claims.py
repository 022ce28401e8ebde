"""A worker's hold on a job. Every write names its attempt, so a replaced worker changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from core.common.ids import new_id
from core.store import agents, metrics, pieces, tables
from core.store.database import Database, Now
from core.store.jobs import end
from core.store.tables import checkpoints, jobs

MAX_STRIKES = 5


class ClaimLostError(Exception):
    """The job was cancelled, or given to another worker."""


@dataclass(frozen=True)
class Checkpoint:
    seq: int
    seconds: float
    data: bytes


@dataclass(frozen=True)
class Claim:
    db: Database
    job: sa.Row
    lease_seconds: float

    @property
    def _mine(self) -> sa.ColumnElement[bool]:
        same = (jobs.c.id == self.job.id) & (jobs.c.attempt == self.job.attempt)
        return same & (jobs.c.status == "running")

    def _hold(self, connection: sa.Connection, **values: Any) -> sa.Row:
        """Renew the lease and lock the job's row for the rest of the transaction."""
        change = jobs.update().where(self._mine)
        change = change.values(lease_ends_at=Now() + self.lease_seconds, **values)
        row = connection.execute(change.returning(jobs.c.last_seq)).first()
        if row is None:
            raise ClaimLostError
        return row

    def check(self) -> bool:
        """Whether the job was told to finish."""
        for row in self.db.rows(sa.select(jobs.c.finishing).where(self._mine)):
            return row.finishing
        raise ClaimLostError

    def renew(self) -> None:
        with self.db.write() as connection:
            self._hold(connection)

    def checkpoint(self) -> Checkpoint | None:
        for row in self.db.rows(sa.select(checkpoints).where(checkpoints.c.job_id == self.job.id)):
            if (data := pieces.read(self.db, row.value)) is None:
                raise ClaimLostError  # the job has ended, or another worker has stored a newer one
            return Checkpoint(row.seq, row.seconds, data)
        return None

    def record(
        self, rows: Sequence[dict[str, Any]], progress: float, checkpoint: Checkpoint | None = None
    ) -> None:
        # A resumed job goes over old ground, and clients should not see it go backwards.
        further = sa.case((jobs.c.progress < progress, min(progress, 1.0)), else_=jobs.c.progress)
        value = new_id("checkpoint")
        if checkpoint:
            self._put({value: checkpoint.data})
        with self.db.write(slow=bool(checkpoint)) as connection:
            held = self._hold(
                connection, progress=further, **({"strikes": 0} if checkpoint else {})
            )
            metrics.append(connection, self.job.id, rows, held.last_seq)
            if checkpoint:
                row = {"seq": checkpoint.seq, "seconds": checkpoint.seconds, "value": value}
                connection.execute(checkpoints.delete().where(checkpoints.c.job_id == self.job.id))
                connection.execute(checkpoints.insert().values(job_id=self.job.id, **row))
                self._drop_loose_pieces(connection)

    def succeed(
        self,
        rows: Sequence[dict[str, Any]],
        result: dict[str, Any],
        warnings: list[str],
        trained: Sequence[agents.NewAgent],
    ) -> None:
        warnings = list(dict.fromkeys([*self.job.warnings, *warnings]))
        values = {name: data for agent in trained for name, data in agent.values.items()}
        self._put(values)
        with self.db.write(slow=True) as connection:
            metrics.append(connection, self.job.id, rows, self._hold(connection).last_seq)
            agents.add(connection, self.job.id, trained)
            outcome = {"progress": 1, "result": result, "warnings": warnings}
            end(connection, self._mine, "succeeded", kept=values, **outcome)

    def _put(self, values: dict[str, bytes]) -> None:
        """Store values that nothing refers to yet. Other writers get a turn between pieces."""
        each = (piece for value, data in values.items() for piece in pieces.cut(value, data))
        for count, piece in enumerate(each):
            with self.db.write(slow=True) as connection:
                self._hold(connection)
                if count == 0:
                    self._drop_loose_pieces(connection)
                connection.execute(tables.pieces.insert().values(job_id=self.job.id, **piece))

    def _drop_loose_pieces(self, connection: sa.Connection) -> None:
        """Those of an older checkpoint, or of a write that was cut short."""
        needed = sa.select(checkpoints.c.value).filter_by(job_id=self.job.id)
        own = tables.pieces.delete().filter_by(job_id=self.job.id)
        connection.execute(own.where(tables.pieces.c.value.not_in(needed)))

    def fail(self, code: str, message: str) -> None:
        with self.db.write(slow=True) as connection:
            end(connection, self._mine, "failed", error={"code": code, "message": message})

    def hand_back(self) -> None:
        """Queue the job again, at no cost to it."""
        with self.db.write() as connection:
            connection.execute(
                jobs.update().where(self._mine).values(status="queued", lease_ends_at=None)
            )

    def give_up(self, code: str, cause: str) -> None:
        """Queue the job again, as an attempt that was lost."""
        with self.db.write(slow=True) as connection:
            _strike(connection, self._mine, code, cause)


def claim_next(db: Database, lease_seconds: float) -> Claim | None:
    """Take the job that is first in line."""
    first = sa.select(jobs.c.number).where(jobs.c.status == "queued")
    first = first.order_by(jobs.c.turn, jobs.c.number).limit(1).with_for_update(skip_locked=True)
    change = jobs.update().where(
        jobs.c.number == first.scalar_subquery(), jobs.c.status == "queued"
    )
    change = change.values(
        status="running",
        attempt=jobs.c.attempt + 1,
        started_at=sa.func.coalesce(jobs.c.started_at, Now()),
        lease_ends_at=Now() + lease_seconds,
    )
    with db.write() as connection:
        job = connection.execute(change.returning(jobs)).first()
    return Claim(db, job, lease_seconds) if job else None


def _strike(
    connection: sa.Connection, which: sa.ColumnElement[bool], code: str, cause: str
) -> None:
    message = f"{MAX_STRIKES} attempts in a row reached no new checkpoint. In the last, {cause}"
    hopeless = which & (jobs.c.strikes + 1 >= MAX_STRIKES)
    end(connection, hopeless, "failed", error={"code": code, "message": message})
    change = jobs.update().where(which)
    connection.execute(
        change.values(status="queued", strikes=jobs.c.strikes + 1, lease_ends_at=None)
    )


def reclaim_expired(db: Database) -> list[str]:
    """Take jobs away from workers that have gone silent."""
    expired = (jobs.c.status == "running") & (jobs.c.lease_ends_at < Now())
    query = sa.select(jobs.c.id).where(expired)
    if not db.rows(query):  # the usual case needs no write lock
        return []
    cause = "its worker died or stopped answering; the worker's log may say why"
    with db.write(slow=True) as connection:
        ids = list(connection.scalars(query.with_for_update(skip_locked=True)))
        _strike(connection, expired & jobs.c.id.in_(ids), "worker_lost", cause)
    return ids
