import os
import signal
import stat
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from tests.support.jobs import cisr, endless, udrl
from tests.support.servers import TOKEN, alive, family, free_port, pgbouncer, until


@pytest.fixture(params=["embedded", "postgres"])
def stack(request, new_stack):
    """PostgreSQL is behind PgBouncer, and shared with another application that uses Alembic."""
    # With no modules of the operator's, the current folder is not on the import path at all.
    settings = {"REINS_ENV_MODULES": ""}
    with ExitStack() as servers:
        if request.param == "postgres":
            postgres = request.getfixturevalue("postgres")
            with psycopg.connect(url := postgres.new_database()) as other:
                other.execute("CREATE TABLE alembic_version AS SELECT '0001' AS version_num")
            settings["REINS_DATABASE_URL"] = servers.enter_context(pgbouncer(postgres, url))
        yield servers.enter_context(new_stack(request.param, **settings))


def test_both_algorithms_learn_and_everything_outlives_a_restart(stack):
    pole = stack.run(udrl() | {"params": {"target_return": 300}})
    agent_id = pole["result"]["agent_id"]
    assert stack.post(f"agents/{agent_id}/rollouts", {"seed": 0})["mean_return"] > 250

    lake = stack.run(cisr() | {"params": {"teachers": ["none", "back:6"]}})
    alone, taught = lake["result"]["teachers"]
    assert alone["training_failures"]["mean"] > 0
    assert taught["training_failures"]["values"] == [0] * 10
    assert taught["success_rate"]["mean"] >= 0.921

    def everything():
        query = {"observation": [0.01, 0, -0.02, 0], "seed": 1}
        return (
            stack.get("jobs"),
            stack.get("agents"),
            [stack.metrics(job["id"]) for job in (pole, lake)],
            stack.post(f"agents/{agent_id}/act", query),
            stack.post(f"agents/{taught['agent_id']}/act", {"observation": 0, "seed": 1}),
        )

    before = everything()
    stack.stop()
    stack.start()
    assert everything() == before
    assert TOKEN not in stack.log.read_text()
    assert "Traceback" not in stack.log.read_text()
    assert {stat.S_IMODE(data.stat().st_mode) for data in stack.folder.glob("data")} <= {0o700}


THREADED = """
import threading, time, gymnasium, own_envs
licence = threading.Thread(target=time.sleep, args=[3600], daemon=True)
licence.start()
def make():
    assert licence.is_alive(), "its thread was lost in a fork"
    return own_envs.Trouble()
gymnasium.register("Threaded-v0", make)
"""


@pytest.fixture
def awkward(new_stack):
    """All that is odd about ordinary machines, at once."""
    elsewhere = f"redis://127.0.0.1:{free_port()}/0"
    stack = new_stack(
        REINS_TOKEN="",
        REINS_ENV_MODULES="own_envs,compiled,threaded",
        CELERY_BROKER_URL=elsewhere,
        CELERY_RESULT_BACKEND=elsewhere,
        HOME=os.devnull,
        XDG_CACHE_HOME=os.devnull,
    )
    data, mine = stack.folder / "my%20data; here?", stack.folder / "mine"
    data.mkdir(0o755)
    (mine / "migrations").mkdir(parents=True)
    for name in ("__init__.py", "env.py"):
        (mine / "migrations" / name).write_text("raise SystemExit('the wrong migrations')")
    (mine / "Box2D.py").write_text("raise ImportError('no wheel for this machine')")
    (mine / "compiled.py").write_text("import numba\n@numba.njit(cache=True)\ndef f(): pass")
    (mine / "threaded.py").write_text(THREADED)
    (mine / "__pycache__").touch()  # so that not even root can keep a cache beside the code
    paths = filter(None, [str(mine), os.environ.get("PYTHONPATH")])
    stack.env |= {"REINS_DATA_DIR": str(data), "PYTHONPATH": os.pathsep.join(paths)}
    with stack:
        yield stack


def test_serve_works_on_an_awkward_machine_keeps_secrets_and_leaves_nothing_behind(awkward):
    stack, data = awkward, Path(awkward.env["REINS_DATA_DIR"])
    until(lambda: "Ctrl-C" in stack.log.read_text())
    token = stack.cli("token").stdout.strip()
    stack.client.headers["Authorization"] = f"Bearer {token}"
    stack.run(udrl("Threaded-v0", 1))
    assert token not in stack.log.read_text()
    for name in ("token", "reins.db", "reins.db-wal"):
        assert stat.S_IMODE((data / name).stat().st_mode) == 0o600
    assert (data / "broker.db").exists()

    mapped = [stack.processes(part)[0].memory_maps() for part in ("api", "worker")]
    assert ["llvmlite" in str(paths) for paths in mapped] == [False, True]  # `compiled` loads it

    envs = {env["id"] for env in stack.get("envs")["items"]}
    assert "CartPole-v1" in envs and "LunarLander-v3" not in envs
    assert "Box2D" in stack.client.post("/v1/jobs", json=udrl("LunarLander-v3")).json()["detail"]

    second = stack.cli("serve", "--port", stack.port)
    assert second.returncode == 2
    assert f"cannot listen on 127.0.0.1 port {stack.port}" in second.stderr

    job_id = stack.submit(endless())
    for times, how in enumerate([signal.SIGINT, signal.SIGKILL], 1):
        rows = len(stack.metrics(job_id))
        until(lambda rows=rows: len(stack.metrics(job_id)) > rows)
        everyone = family(stack.started[-1])
        with stack.client.stream("GET", f"/v1/jobs/{job_id}/events"):  # must not hold it up
            stack.started[-1].send_signal(how)
            until(lambda everyone=everyone: not any(alive(each.pid) for each in everyone))
        assert stack.log.read_text().count(f"job={job_id} handed back") == times
        if how == signal.SIGINT:
            stack.env["REINS_ENV_MODULES"] = "own_envs"
            stack.start()
