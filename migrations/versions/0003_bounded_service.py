"""Jobs can be renamed, found by name and told to finish."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("name", sa.Text()))
    op.add_column("jobs", sa.Column("folded_name", sa.Text()))
    op.add_column(
        "jobs", sa.Column("finishing", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    connection = op.get_bind()
    columns = map(sa.column, ("id", "name", "folded_name"))
    jobs = sa.table("jobs", sa.column("spec", sa.JSON), *columns)
    given = jobs.c.spec["name"].as_string()
    for id, name in connection.execute(sa.select(jobs.c.id, given).where(given.is_not(None))).all():
        names = {"name": name, "folded_name": name.casefold()}
        connection.execute(jobs.update().where(jobs.c.id == id).values(names))
