"""Connections and the clock, alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import sqlalchemy as sa
from pydantic_core import from_json
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from core.common.errors import SetupError
from core.common.jsontext import dumps
from core.common.settings import Settings
from core.store import postgresql, sqlite

UNAVAILABLE = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)
"""The database is down, full or busy. The same call may work later."""

PAGE_BYTES = 2 * 2**20
SLOW_SECONDS = 3_600


class LastingError(Exception):
    """The database refused a statement, and would refuse it again."""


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
    except sa.exc.ArgumentError, ValueError:
        url = sa.URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        # Errors would quote the password's end as the host's name.
        if url.password is not None and settings.database_url.split(":", 2)[2].count("@") > 1:
            raise SetupError("REINS_DATABASE_URL: write each @ in the password as %40")
        return url
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise SetupError(
        "REINS_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE"
    )


def _tell_lasting_errors_apart(context: sa.engine.ExceptionContext) -> None:
    """The drivers raise them as the same types as an outage."""
    error = context.original_exception
    if sqlite.lasting(error) or postgresql.lasting(error):
        raise LastingError(f"the database refused a statement: {error}")


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.sqlite = url.get_backend_name() == "sqlite"
        self.engine = (sqlite if self.sqlite else postgresql).engine(
            url,
            json_serializer=dumps,
            json_deserializer=from_json,
            pool_timeout=10,
            hide_parameters=True,
        )
        sa.event.listen(self.engine, "handle_error", _tell_lasting_errors_apart)
        self._lease_ms = int(settings.lease_seconds * 1000)
        self._writer = threading.Lock()

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.connect()

    def write(self, slow: bool = False) -> AbstractContextManager[sa.Connection]:
        """A transaction. One that may delete much is `slow`: its silence is no sign of a freeze."""
        return self._write_sqlite() if self.sqlite else self._write_postgresql(slow)

    @contextmanager
    def _write_sqlite(self) -> Iterator[sa.Connection]:
        # Writers wait here, so that they leave the pool's connections to readers.
        if not self._writer.acquire(timeout=sqlite.BUSY_SECONDS):
            raise sa.exc.TimeoutError("the database is locked")
        try:
            with self.engine.begin() as connection:
                # Otherwise a read followed by a write fails at once if another writer came between.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        finally:
            self._writer.release()

    @contextmanager
    def _write_postgresql(self, slow: bool) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection, ExitStack() as afterwards, connection.begin():
            # A process frozen in mid-transaction must not keep its job's row locked past its lease.
            connection.exec_driver_sql(
                f"SET LOCAL idle_in_transaction_session_timeout = {self._lease_ms}"
            )
            if slow:
                driver: Any = connection.connection.driver_connection
                driver.patience = SLOW_SECONDS
                afterwards.callback(delattr, driver, "patience")
            yield connection

    def shrink(self) -> None:
        """Give back the disk that deleted rows took. PostgreSQL's autovacuum needs no call."""
        if self.sqlite:
            sqlite.shrink(str(self.engine.url.database))

    def rows(self, query: sa.Select) -> list[sa.Row]:
        with self.read() as connection:
            return list(connection.execute(query))

    def ping(self) -> None:
        self.rows(sa.select(1))

    def page(
        self, query: sa.Select, after: int | None, limit: int
    ) -> tuple[list[sa.Row], int | None]:
        """Rows newest first, and the cursor of the next page. Large rows make a page shorter."""
        number = query.selected_columns["number"]
        if after is not None:
            query = query.where(number < after)
        lengths = [
            sa.func.coalesce(sa.func.length(sa.cast(column, sa.Text)), 0)
            for column in query.selected_columns
            if isinstance(column.type, sa.JSON)
        ]
        query = query.add_columns(sum(lengths[1:], lengths[0]).label("size"))
        query = query.order_by(number.desc()).limit(limit + 1)
        streamed = query.execution_options(stream_results=True, max_row_buffer=8)
        rows, size = list[sa.Row](), 0
        with self.read() as connection, connection.execute(streamed) as found:
            for row in found:
                size += row.size
                if len(rows) == limit or (rows and size > PAGE_BYTES):
                    return rows, rows[-1].number
                rows.append(row)
        return rows, None


def take_turns(connection: sa.Connection, lock: int) -> None:
    """Wait for other transactions that took this lock. On SQLite, all writers take turns."""
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(lock)))
