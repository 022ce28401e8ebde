"""Connections to PostgreSQL, directly or through PgBouncer."""

from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.errors import _WaitTimeout

ANSWER_SECONDS = 10
DEFAULTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 10}
"""The URL's own values go first."""


class Connection(psycopg.Connection):
    """Gives up on a frozen server, whose kernel would keep the socket alive for ever."""

    patience: float = ANSWER_SECONDS

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except _WaitTimeout:
            self.close()
            raise psycopg.OperationalError(f"no answer in {self.patience:g} s") from None


def engine(url: sa.URL, **options: Any) -> sa.Engine:
    defaults = {name: value for name, value in DEFAULTS.items() if name not in url.query}
    made = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        # PgBouncer may give each transaction another backend, which has prepared nothing.
        connect_args={**defaults, "prepare_threshold": None},
        pool_pre_ping=True,
        **options,
    )

    @sa.event.listens_for(made, "do_connect")
    def connect(_: Any, __: Any, arguments: Any, settings: Any) -> Connection:
        return Connection.connect(*arguments, **settings)

    return made


def lasting(error: BaseException) -> bool:
    """Whether it is past one of the server's fixed limits, or met an internal error."""
    return (getattr(error, "sqlstate", None) or "").startswith(("54", "XX"))
