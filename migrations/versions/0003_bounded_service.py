"""Large values move into pieces. Jobs can be renamed, found by name and told to finish."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

PIECE_BYTES = 4 * 2**20


def upgrade() -> None:
    op.add_column("studies", sa.Column("deleted_ending", sa.Text()))
    op.add_column(
        "jobs", sa.Column("finishing", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    _add_names()
    _add_pieces()


def _add_names() -> None:
    op.add_column("jobs", sa.Column("name", sa.Text()))
    op.add_column("jobs", sa.Column("folded_name", sa.Text()))
    connection = op.get_bind()
    jobs = sa.table(
        "jobs", sa.column("spec", sa.JSON), *map(sa.column, ("id", "name", "folded_name"))
    )
    given = jobs.c.spec["name"].as_string()
    for id, name in connection.execute(sa.select(jobs.c.id, given).where(given.is_not(None))).all():
        names = {"name": name, "folded_name": name.casefold()}
        connection.execute(jobs.update().where(jobs.c.id == id).values(names))


def _add_pieces() -> None:
    op.create_table(
        "pieces",
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="fk_pieces_job_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("value", "number", name="pk_pieces"),
    )
    op.create_index("ix_pieces_job_id", "pieces", ["job_id"])
    op.add_column("checkpoints", sa.Column("value", sa.Text()))
    op.execute("UPDATE checkpoints SET value = job_id || '.checkpoint'")
    _move("checkpoints", "data", "value")
    _move("agents", "experience", "id || '.experience'")
    _move("agents", "data", "id || '.data'")
    with op.batch_alter_table("checkpoints") as checkpoints:
        checkpoints.alter_column("value", nullable=False)


def _move(table: str, column: str, value: str) -> None:
    """Cut inside the database, since PostgreSQL cannot send a value of over 512 MiB."""
    longest = op.get_bind().scalar(sa.text(f"SELECT max(length({column})) FROM {table}")) or 0
    for number, start in enumerate(range(0, longest + 1, PIECE_BYTES)):
        op.execute(
            "INSERT INTO pieces (value, number, job_id, data)"
            f" SELECT {value}, {number}, job_id, substr({column}, {start + 1}, {PIECE_BYTES})"
            f" FROM {table} WHERE length({column}) >= {start}"
        )
    op.drop_column(table, column)
