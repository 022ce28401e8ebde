"""Brings a database up to date."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from core.common.errors import SetupError
from core.store.database import UNAVAILABLE, Database

MIGRATION_LOCK = 0x7265696E73


def migrate(db: Database) -> None:
    """Safe to call from any number of processes at once: they take turns."""
    config = Config()
    config.set_main_option("script_location", "migrations:.")
    turn: AbstractContextManager[Any] = nullcontext()
    if db.sqlite:
        turn = FileLock(f"{db.engine.url.database}.lock")
    try:
        with turn, db.engine.connect() as connection:
            if db.sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                # With them on, Alembic's batch mode deletes the children of a table that it alters.
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            connection.commit()
    except CommandError as error:
        raise SetupError(f"the database was written by a newer Reins; upgrade ({error})") from None
    except UNAVAILABLE as error:
        cause = getattr(error, "orig", error)
        raise SetupError(
            f"the database at {db.engine.url.set(query={})} does not answer: {cause}"
        ) from None
    finally:
        db.engine.dispose()  # so that no connection lives on with its foreign keys off
