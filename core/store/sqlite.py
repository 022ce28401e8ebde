"""Connections to a SQLite file, and the care of its size."""

import sqlite3
import stat
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from core.common.errors import SetupError

BUSY_SECONDS = 10
LOG_BYTES = 16 * 2**20
"""What the write-ahead log is cut back to, after a large transaction."""
SPARE_PAGES = 256
PAGES_AT_ONCE = 2_048
INCREMENTAL = 2


def require_recent() -> None:
    if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
        raise SetupError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and Reins needs 3.35 or later;"
            " use a newer Python, or set REINS_DATABASE_URL and REINS_BROKER_URL"
        )


def engine(url: sa.URL, **options: Any) -> sa.Engine:
    require_recent()
    made = sa.create_engine(url, connect_args={"timeout": BUSY_SECONDS}, **options)

    @sa.event.listens_for(made, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = FULL")  # an accepted job outlives a power cut
        connection.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")
        # Some builds write zeros over all that is deleted, which takes as much disk again.
        connection.execute("PRAGMA secure_delete = FAST")

    return made


def lasting(error: BaseException) -> bool:
    """Whether the statement itself is at fault, as when a table is missing."""
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR


def keep_private(file: str) -> None:
    """SQLite gives the files that it adds the mode of the first."""
    with suppress(FileExistsError):
        Path(file).touch(0o600, exist_ok=False)
    for path in (Path(file + ending) for ending in ("", "-wal", "-shm")):
        with suppress(FileNotFoundError, PermissionError):  # one that is another user's
            path.chmod(path.stat().st_mode & ~stat.S_IRWXO)


def allow_shrinking(connection: sa.Connection) -> None:
    """A file that was made without this setting is written anew, once."""
    if connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() != INCREMENTAL:
        connection.exec_driver_sql(f"PRAGMA auto_vacuum = {INCREMENTAL}")
        connection.exec_driver_sql("VACUUM")


def shrink(file: str) -> None:
    """Give free pages back, a few at a time so that other writers get their turns."""
    # Whatever a busy database or a long reader holds up is left for the next time.
    with (
        closing(sqlite3.connect(file, timeout=1)) as connection,
        suppress(sqlite3.OperationalError),
    ):
        [free] = connection.execute("PRAGMA freelist_count").fetchone()
        if free > SPARE_PAGES or Path(f"{file}-wal").stat().st_size > LOG_BYTES:
            for _ in range(0, free, PAGES_AT_ONCE):
                connection.executescript(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
