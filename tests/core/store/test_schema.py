import os
import subprocess

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from core.common.errors import SetupError
from core.store.schema import migrate
from core.store.tables import metadata
from tests.support.servers import REINS


def test_migrations_that_start_together_build_the_schema_in_the_code(empty_db):
    env = os.environ | {"REINS_DATABASE_URL": empty_db.engine.url.render_as_string(False)}
    racers = [subprocess.Popen([REINS, "migrate"], env=env) for _ in range(3)]
    assert [racer.wait() for racer in racers] == [0, 0, 0]
    with empty_db.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_reins_is_refused(empty_db):
    migrate(empty_db)
    with empty_db.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer Reins"):
        migrate(empty_db)
