import os
import subprocess

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from core.common.errors import SetupError
from core.store import agents, claims, jobs
from core.store.pieces import PIECE_BYTES
from core.store.schema import VERSION_TABLE, migrate
from core.store.tables import metadata
from tests.support.servers import REINS


def test_migrations_that_start_together_build_the_schema_in_the_code(empty_db):
    env = os.environ | {"REINS_DATABASE_URL": empty_db.engine.url.render_as_string(False)}
    racers = [subprocess.Popen([REINS, "migrate"], env=env) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    with empty_db.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_a_database_from_a_newer_reins_is_refused(empty_db):
    migrate(empty_db)
    with empty_db.write() as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer Reins"):
        migrate(empty_db)


def test_another_applications_revision_is_left_alone_and_its_tables_are_not_taken(empty_db):
    with empty_db.write() as connection:
        connection.exec_driver_sql("CREATE TABLE alembic_version AS SELECT 'ab12' AS version_num")
        connection.exec_driver_sql("CREATE TABLE jobs (title text)")
    with pytest.raises(SetupError, match="another application's table 'jobs'"):
        migrate(empty_db)
    with empty_db.write() as connection:
        connection.exec_driver_sql("DROP TABLE jobs")
    migrate(empty_db)
    assert empty_db.rows(sa.text("SELECT * FROM alembic_version")) == [("ab12",)]


def test_all_that_revision_0002_stored_is_kept(empty_db):
    migrate(empty_db, "0002")
    large, exact = os.urandom(2 * PIECE_BYTES + 5), os.urandom(PIECE_BYTES)
    counters = dict.fromkeys(["progress", "attempt", "strikes", "turn", "last_seq"], 0)
    job = {"algorithm": "udrl", "env": "E", "status": "queued", "warnings": [], **counters}
    agent = {"job_id": "job_1", "created_at": 0, "summary": {}}
    rows = [
        ("jobs", {"id": "job_1", "created_at": 0, "spec": {"name": "Straße"}, **job}),
        ("jobs", {"id": "job_2", "created_at": 0, "spec": {"name": None}, **job}),
        ("metrics", {"job_id": "job_1", "seq": 1, "row": "{}"}),
        ("checkpoints", {"job_id": "job_1", "seq": 1, "seconds": 2, "data": large}),
        ("agents", {"id": "agent_1", "data": exact, "experience": large, **agent}),
        ("agents", {"id": "agent_2", "data": b"small", **agent}),
    ]
    with empty_db.write() as connection:
        connection.exec_driver_sql(f"CREATE TABLE alembic_version AS SELECT * FROM {VERSION_TABLE}")
        connection.exec_driver_sql(f"DROP TABLE {VERSION_TABLE}")
        for table, row in rows:
            connection.execute(
                sa.Table(table, sa.MetaData(), autoload_with=connection).insert(), row
            )
    migrate(empty_db)

    assert claims.claim_next(empty_db, 30).checkpoint() == claims.Checkpoint(1, 2, large)
    for name, values in {"agent_1": (exact, large), "agent_2": (b"small", None)}.items():
        assert (agents.data(empty_db, name), agents.experience(empty_db, name)) == values
    assert [job.name for job in jobs.page(empty_db, None, 9, "STRASSE")[0]] == ["Straße"]
    assert jobs.get(empty_db, "job_2").name is None
    assert len(empty_db.rows(sa.text("SELECT * FROM metrics"))) == 1
