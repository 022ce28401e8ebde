"""Brings a database up to date."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from core.common.errors import SetupError
from core.common.packages import ROOT
from core.store import sqlite
from core.store.database import UNAVAILABLE, Database, take_turns
from core.store.tables import metadata

MIGRATION_LOCK = 0x7265696E73
VERSION_TABLE = "reins_version"
SHARED_VERSION_TABLE = "alembic_version"
"""Every Alembic application's by default, and so Reins's up to revision 0002."""


def migrate(db: Database, revision: str = "head") -> None:
    """Safe to call from any number of processes at once: they take turns."""
    config = Config()
    # By its path, since a user's package may have the same name.
    config.set_main_option("script_location", str(ROOT / "migrations").replace("%", "%%"))
    try:
        with (_alone_in_sqlite if db.sqlite else _alone_in_postgresql)(db) as connection:
            config.attributes["connection"] = connection
            if VERSION_TABLE not in (tables := set(sa.inspect(connection).get_table_names())):
                _move_in(connection, config, tables)
            command.upgrade(config, revision)
    except CommandError as error:
        raise SetupError(f"the database was written by a newer Reins; upgrade ({error})") from None
    except UNAVAILABLE as error:
        cause = getattr(error, "orig", error)
        raise SetupError(
            f"the database at {db.engine.url.set(query={})} does not answer: {cause}"
        ) from None
    finally:
        db.engine.dispose()  # so that no connection lives on with its foreign keys off
    db.shrink()


@contextmanager
def _alone_in_sqlite(db: Database) -> Iterator[sa.Connection]:
    file = str(db.engine.url.database)
    with FileLock(f"{file}.lock"):
        sqlite.keep_private(file)
        with db.engine.begin() as connection:
            sqlite.allow_shrinking(connection)
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            # With them on, Alembic's batch mode deletes the children of a table that it alters.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


@contextmanager
def _alone_in_postgresql(db: Database) -> Iterator[sa.Connection]:
    with db.write(slow=True) as connection:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        take_turns(connection, MIGRATION_LOCK)
        yield connection


def _move_in(connection: sa.Connection, config: Config, tables: set[str]) -> None:
    """For a database that is empty, an older Reins's, or another application's."""
    if {SHARED_VERSION_TABLE, "jobs", "checkpoints", "sign_ins"} <= tables:
        shared = sa.Table(SHARED_VERSION_TABLE, sa.MetaData(), sa.Column("version_num"))
        command.stamp(config, connection.execute(sa.select(shared)).scalar_one())
        shared.drop(connection)
    elif taken := sorted(tables & set(metadata.tables)):
        raise SetupError(
            f"the database has another application's table '{taken[0]}'; give Reins a database of"
            " its own, or a schema with ?options=-csearch_path%3DSCHEMA in REINS_DATABASE_URL"
        )
