"""Unfinished jobs start again, since their checkpoints are of learners that are gone."""

import sqlalchemy as sa
from alembic import op

from core.upgrade import jobs as upgraded

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    documents = [sa.column(name, sa.JSON) for name in ("spec", "warnings")]
    jobs = sa.table("jobs", *documents, *map(sa.column, ("id", "status", "last_seq", "strikes")))
    connection = op.get_bind()
    unfinished = sa.select(jobs).where(jobs.c.status.in_(["queued", "running"]))
    for job in connection.execute(unfinished).all():
        notes = [upgraded.RESTARTED.format(seq=job.last_seq)] if job.last_seq else []
        values = {"spec": upgraded.spec(job.spec), "warnings": job.warnings + notes, "strikes": 0}
        connection.execute(jobs.update().where(jobs.c.id == job.id).values(values))
    op.execute("DELETE FROM checkpoints")
