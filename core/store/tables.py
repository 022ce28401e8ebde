"""The schema, which the migrations must match. Times are seconds since 1970, by the database."""

from itertools import combinations

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

FILTERS = ("status", "algorithm", "env")

# Not JSONB, which would reorder keys.
Document = JSON(none_as_null=True)


def _listed(name: str, *columns: Column | Index) -> Table:
    """A table whose `number` gives the order of its lists and is never used twice."""
    return Table(
        name,
        metadata,
        Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("created_at", Double, nullable=False),
        *columns,
        sqlite_autoincrement=True,
    )


def _owner(**options: bool) -> Column:
    key = ForeignKey("jobs.id", ondelete="CASCADE")
    return Column("job_id", Text, key, nullable=False, **options)  # type: ignore[arg-type]


studies = _listed(
    "studies",
    Column("request", Document, nullable=False),
    Column("idempotency_key", Text, unique=True),
    Column("fingerprint", Text),
    # The status of a cancelled or failed job that was deleted, which still counts for the study's.
    Column("deleted_ending", Text),
)

jobs = _listed(
    "jobs",
    Column("algorithm", Text, nullable=False),
    # Empty for a job that has only a dataset.
    Column("env", Text, nullable=False),
    Column("spec", Document, nullable=False),
    Column("status", Text, nullable=False),
    Column("progress", Double, nullable=False, default=0),
    Column("attempt", Integer, nullable=False, default=0),
    # Attempts in a row that were lost without reaching a new checkpoint.
    Column("strikes", Integer, nullable=False, default=0),
    # Place in line: 0 for a job on its own, else its round among the queued studies' jobs.
    Column("turn", Integer, nullable=False, default=0),
    Column("last_seq", BigInteger, nullable=False, default=0),
    Column("warnings", Document, nullable=False),
    Column("error", Document),
    Column("result", Document),
    Column("parent_id", Text),
    Column("study_id", Text, ForeignKey("studies.id", ondelete="CASCADE")),
    Column("setting", Document),
    Column("idempotency_key", Text, unique=True),
    Column("fingerprint", Text),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("lease_ends_at", Double),
    Column("name", Text),
    # For searches: neither database can be relied on to fold letters beyond ASCII.
    Column("folded_name", Text),
    Column("finishing", Boolean, nullable=False, server_default=false()),
    Column("dataset_id", Text),
    Index(None, "status", "turn", "number"),
    # One for each mix of a list's filters, so that no list reads more than it gives.
    *(Index(None, *mix, "number") for n in (1, 2, 3) for mix in combinations(FILTERS, n)),
    Index(None, "study_id", "status", "number"),
    Index(None, "study_id", "number"),
    Index(None, "finished_at"),
)

metrics = Table(
    "metrics",
    metadata,
    _owner(primary_key=True),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    # JSON as text, which replies pass on without parsing it.
    Column("row", Text, nullable=False),
    Column("trace", Text),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    _owner(primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("seconds", Double, nullable=False),
    # The name of its pieces.
    Column("value", Text, nullable=False),
)

pieces = Table(
    "pieces",
    metadata,
    Column("value", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    _owner(index=True),
    Column("data", LargeBinary, nullable=False),
)

agents = _listed(
    "agents",
    _owner(index=True),
    Column("summary", Document, nullable=False),
)

datasets = _listed(
    "datasets",
    Column("name", Text),
    # Null until all of its parts are stored. Meanwhile, `created_at` is when the latest was.
    Column("summary", Document),
    Column("idempotency_key", Text, unique=True),
    Column("fingerprint", Text),
)

dataset_parts = Table(
    "dataset_parts",
    metadata,
    Column("dataset_id", Text, ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("expires_at", Double, nullable=False),
)
