"""A real `reins serve` on a throwaway folder, for benchmarks to talk to."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

TOKEN = "benchmark"
REINS = str(Path(sys.executable).with_name("reins"))
WARM_UP = {"algorithm": "udrl", "env": "CartPole-v1", "params": {"total_steps": 1000}}


@contextmanager
def serve(workers: int = 1, **settings: str) -> Iterator[httpx.Client]:
    """Yields once the worker has run a first small job, as a server in use would have."""
    with tempfile.TemporaryDirectory() as folder:
        env = {key: value for key, value in os.environ.items() if not key.startswith("REINS_")}
        env |= {"REINS_DATA_DIR": folder, "REINS_TOKEN": TOKEN, **settings}
        command = [REINS, "serve", "--port", "0", "--workers", str(workers)]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = next(
                    m[0] for line in server.stdout or () if (m := re.search(r"http://\S+", line))
                )
                headers = {"Authorization": f"Bearer {TOKEN}"}
                with httpx.Client(
                    base_url=url, headers=headers, timeout=600, trust_env=False
                ) as client:
                    run_job(client, WARM_UP)
                    yield client
            finally:
                server.terminate()
                server.wait()


def run_job(client: httpx.Client, body: dict[str, Any], kind: str = "jobs") -> dict[str, Any]:
    """Submit a job, or with `kind="studies"` a study, and wait until it has succeeded."""
    reply = client.post(f"/v1/{kind}", json=body)
    if reply.status_code != 202:
        raise RuntimeError(reply.text)
    job = reply.json()
    while job["status"] in ("queued", "running"):
        job = client.get(f"/v1/{kind}/{job['id']}", params={"wait": 300}).raise_for_status().json()
    if job["status"] != "succeeded":
        raise RuntimeError(f"{job['id']} {job['status']}: {job.get('error')}")
    return job
