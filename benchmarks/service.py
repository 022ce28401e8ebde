"""A real `reins serve` on a throwaway folder, for benchmarks to talk to."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import httpx

from tests.support.servers import Postgres, Redis, Stack

WARM_UP = {"algorithm": "udrl", "env": "CartPole-v1", "params": {"total_steps": 1000}}


@contextmanager
def running(workers: int = 1, postgres: bool = False, **settings: str) -> Iterator[Stack]:
    """Yields once the worker has run a first small job, as a server in use would have."""
    with ExitStack() as cleanup:
        if postgres:
            database, broker = Postgres(), Redis()
            cleanup.callback(database.remove)
            cleanup.callback(broker.stop)
            settings |= {
                "REINS_DATABASE_URL": database.new_database(),
                "REINS_BROKER_URL": broker.url,
            }
        folder = cleanup.enter_context(tempfile.TemporaryDirectory())
        stack = cleanup.enter_context(Stack(folder, workers, **settings))
        run_job(stack.client, WARM_UP)
        yield stack


@contextmanager
def serve(workers: int = 1, **settings: str) -> Iterator[httpx.Client]:
    with running(workers, False, **settings) as stack:
        yield stack.client


def seconds(action: Callable[[], Any], repeats: int = 1) -> float:
    """The median time that `action` takes."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def run_job(client: httpx.Client, body: dict[str, Any], kind: str = "jobs") -> dict[str, Any]:
    """Submit a job, or with `kind="studies"` a study, and wait until it has succeeded."""
    reply = client.post(f"/v1/{kind}", json=body)
    if reply.status_code != 202:
        raise RuntimeError(reply.text)
    job = reply.json()
    while job["status"] in ("queued", "running"):
        job = client.get(f"/v1/{kind}/{job['id']}", params={"wait": 120}).raise_for_status().json()
    if job["status"] != "succeeded":
        raise RuntimeError(f"{job['id']} {job['status']}: {job.get('error')}")
    return job
