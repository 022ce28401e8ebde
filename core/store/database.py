"""Connections and the clock, alike on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from core.common.errors import SetupError
from core.common.jsontext import dumps
from core.common.settings import Settings

UNAVAILABLE = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)
"""The database is down, full or busy. Nothing was changed, and the same call may work later."""


Record = sa.Row
"""A row of a query's result, with its columns as attributes."""


class Now(FunctionElement):
    """The database's clock, so that workers' clocks need not agree."""

    type = sa.Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"  # now() stands still in a transaction


def _url(settings: Settings) -> sa.URL:
    if not settings.database_url:
        return sa.URL.create("sqlite", database=str(settings.data_file("reins.db")))
    try:
        url = sa.make_url(settings.database_url)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise SetupError(
        "REINS_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE"
    )


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")  # an accepted job outlives a power cut


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.sqlite = url.get_backend_name() == "sqlite"
        # A process frozen in mid-transaction must not keep its job's row locked past its lease.
        idle_ms = int(settings.lease_seconds * 1000)
        postgresql = {
            "connect_timeout": 3,
            "tcp_user_timeout": 10_000,
            "keepalives_idle": 10,
            "options": f"-c idle_in_transaction_session_timeout={idle_ms}",
        }
        self.engine = sa.create_engine(
            url,
            connect_args={"timeout": 10} if self.sqlite else postgresql,
            json_serializer=dumps,
            pool_pre_ping=not self.sqlite,
            pool_timeout=10,
            hide_parameters=True,
        )
        if self.sqlite:
            sa.event.listen(self.engine, "connect", _prepare_sqlite)

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self.engine.begin() as connection:
            if self.sqlite:
                # Otherwise a read followed by a write fails at once if another writer came between.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def rows(self, query: sa.Select) -> list[sa.Row]:
        with self.read() as connection:
            return list(connection.execute(query))

    def ping(self) -> None:
        self.rows(sa.select(1))

    def page(
        self, query: sa.Select, after: int | None, limit: int
    ) -> tuple[list[sa.Row], int | None]:
        """Rows newest first, and the cursor of the next page."""
        number = query.selected_columns["number"]
        if after is not None:
            query = query.where(number < after)
        rows = self.rows(query.order_by(number.desc()).limit(limit + 1))
        return rows[:limit], rows[limit - 1].number if len(rows) > limit else None
