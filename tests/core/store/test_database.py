import os
import sqlite3
from dataclasses import replace
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from core.broker.doorbell import make_celery
from core.common.errors import SetupError
from core.common.settings import Settings
from core.store import agents, claims, jobs
from core.store.database import UNAVAILABLE, Database, LastingError
from core.store.schema import migrate


@pytest.fixture
def settings(tmp_path):
    return replace(Settings.load(), data_dir=tmp_path, database_url="", broker_url="")


def test_an_error_that_will_not_pass_is_not_taken_for_an_outage(db):
    statement = "SELECT * FROM nowhere" if db.sqlite else "SELECT repeat('x', 2000000000)"
    with pytest.raises(LastingError) as caught:
        db.rows(sa.text(statement))
    assert not isinstance(caught.value, UNAVAILABLE)
    db.ping()


def test_deleting_gives_the_disk_back_even_in_a_file_made_by_an_older_reins(settings):
    def size():
        return sum(file.stat().st_size for file in settings.data_dir.glob("reins.db*"))

    old = sqlite3.connect(file := settings.data_file("reins.db"))
    old.executescript("PRAGMA journal_mode = WAL; CREATE TABLE anything (x)")
    old.close()
    Path(file).chmod(0o644)
    migrate(db := Database(settings))
    assert file.stat().st_mode & 0o007 == 0
    job = jobs.NewJob({"algorithm": "udrl", "env": "CartPole-v1"}, [])
    job_id = jobs.submit(db, job, jobs.Idempotency(), 1)
    stored = agents.NewAgent("agent_1", {}, os.urandom(30 * 2**20), None)
    claims.claim_next(db, 30).succeed([], {}, [], [stored])
    assert size() > 30 * 2**20
    jobs.delete(db, job_id)
    assert size() < 2**20


def test_the_urls_own_options_count(settings, postgres):
    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute("CREATE SCHEMA own; CREATE TABLE jobs (title text)")
    db = Database(replace(settings, database_url=f"{url}?options=-csearch_path%3Down"))
    migrate(db)
    assert db.rows(sa.text("SELECT count(*) FROM own.jobs")) == [(0,)]
    db.engine.dispose()


@pytest.mark.parametrize("password", ["a@secret", "a@secret/x", "a@secret?x", "a@x:secret"])
def test_no_part_of_an_unescaped_password_is_quoted(settings, password):
    with pytest.raises(SetupError, match="REINS_DATABASE_URL") as caught:
        Database(replace(settings, database_url=f"postgresql://me:{password}@127.0.0.1/reins"))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("password", ["secret/x", "secret#x", "1?secret"])
def test_nor_of_the_brokers(settings, password):
    with pytest.raises(SetupError, match="escaped") as caught:
        make_celery(replace(settings, broker_url=f"redis://:{password}@127.0.0.1:1/0"))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("user", [Database, make_celery])
def test_an_old_sqlite_is_refused_at_the_start(settings, monkeypatch, user):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"needs 3\.35"):
        user(settings)
