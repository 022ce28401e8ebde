import gc
import os
from dataclasses import replace
from pathlib import Path

import pytest

from core.common.settings import Settings
from core.store.database import Database
from core.store.schema import migrate
from tests.support import habits, jobs, tasks  # noqa: F401 (they register environments)
from tests.support.servers import MissingProgramError, Postgres, Redis, Stack

ROOT = Path(__file__).parent.parent

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.nice(19)  # as low as a job's process can go, or the tests that train would starve the jobs


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server run in one process, so that it starts once. The slow go first."""
    for item in items:
        shared = [name for name in ("reins", "strict") if name in item.fixturenames]
        backend = item.callspec.params.get("stack", "") if hasattr(item, "callspec") else ""
        own = f"{item.path.parent.name}.{item.path.stem}.{backend}"
        item.add_marker(pytest.mark.xdist_group(shared[0] if shared else own))
    items.sort(key=lambda item: item.path.name != "test_crashes.py")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all of torch


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A missing program skips a test, except in CI. A failure comes with its servers' logs."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(MissingProgramError) and not os.getenv("CI"):
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, str(call.excinfo.value))
    elif report.failed:
        stacks = [
            value for value in getattr(item, "funcargs", {}).values() if isinstance(value, Stack)
        ]
        report.sections += [("server log", stack.log.read_text()[-5000:]) for stack in stacks]
    return report


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(scope="session")
def redis():
    server = Redis()
    yield server
    server.stop()


@pytest.fixture(scope="session")
def new_stack(request, tmp_path_factory):
    """Makes a stack, in a folder whose own `api`, `core` and the like must not be imported."""
    brokers = iter(range(1, 16))

    def make(backend="embedded", **settings):
        folder = tmp_path_factory.mktemp(backend)
        for name in ("api", "cli", "core", "migrations", "worker"):
            (folder / name).mkdir()
            (folder / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
        for name in ("envs", "tasks", "habits"):
            source = (ROOT / f"tests/support/{name}.py").read_text()
            (folder / f"own_{name}.py").write_text(source.replace("tests.support.", "own_"))
        if backend == "postgres":
            database = request.getfixturevalue("postgres").new_database()
            settings.setdefault("REINS_DATABASE_URL", database)
            settings["REINS_BROKER_URL"] = request.getfixturevalue("redis").url[:-1] + str(
                next(brokers)
            )
        return Stack(folder, **{"REINS_ENV_MODULES": "own_envs,own_habits", **settings})

    return make


@pytest.fixture(scope="session")
def reins(new_stack):
    """One `reins serve` for all the tests that leave it as they found it."""
    with new_stack(REINS_MAX_QUEUED="100") as stack:
        yield stack


@pytest.fixture(scope="session")
def strict(new_stack):
    """One with limits that are soon reached, for the tests of what goes wrong."""
    stack = new_stack(
        slots=2,
        REINS_LEASE_SECONDS="2",
        REINS_STALL_SECONDS="1.5",
        REINS_REQUEST_SECONDS="8",
        REINS_MAX_JOB_MEMORY_MB="300",
        REINS_TRUSTED_ENVS="Other-v0, tunable-v0",
    )
    stack.prefix = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
    with stack:
        yield stack


@pytest.fixture(scope="session")
def cartpole(reins):
    return reins.run(jobs.udrl(steps=20_000))


@pytest.fixture(scope="session")
def lake(reins):
    return reins.run(jobs.cisr(units=3))


@pytest.fixture(params=["sqlite", "postgres"])
def empty_db(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else ""
    db = Database(replace(Settings.load(), data_dir=tmp_path, database_url=url))
    yield db
    db.engine.dispose()


@pytest.fixture
def db(empty_db):
    migrate(empty_db)
    return empty_db
