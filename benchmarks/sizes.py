"""A long job's memory, a very large checkpoint, and a disk that is really full.

The last needs an empty folder on a small filesystem of its own, which it fills.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.service import running, seconds
from core.common.settings import Settings
from core.store import claims, jobs
from core.store.database import Database
from core.store.schema import migrate
from tests.support.jobs import udrl
from tests.support.servers import Postgres, program, until

CHECKPOINT_BYTES = 600 * 2**20
FILLING = udrl("FrozenLake-v1", 1, env_kwargs={"desc": ["S" + "F" * 62 + "G", *["F" * 64] * 63]})
LONG = {"teachers": ["back:6"], "students": 1, "units": 120, "steps_per_unit": 100_000}


def memory():
    with running() as stack:
        job_id = stack.submit({"algorithm": "cisr", "env": "reins/FrozenLake-v0", "params": LONG})
        for steps in (10**6, 10**7):
            path = f"jobs/{job_id}/metrics"
            while (rows := stack.get(path, limit=2, thin=True)["items"]) == [] or rows[-1][
                "step"
            ] < steps:
                time.sleep(0.2)
            held = stack.job_process(job_id).memory_full_info()
            print(
                f"at step {rows[-1]['step']:,}: {held.rss / 2**20:.0f} MB resident,"
                f" {held.uss / 2**20:.0f} MB its own"
            )


def checkpoint():
    data, postgres = os.urandom(CHECKPOINT_BYTES), Postgres()
    try:
        for name, url in (("SQLite", ""), ("PostgreSQL", postgres.new_database())):
            with tempfile.TemporaryDirectory() as folder:
                db = Database(replace(Settings.load(), data_dir=Path(folder), database_url=url))
                migrate(db)
                jobs.submit(db, jobs.NewJob(udrl(), []), jobs.Idempotency(), 1)
                claim, state = claims.claim_next(db, 30), claims.Checkpoint(0, 0, data)
                took = seconds(partial(claim.record, [], 0, state))
                assert claim.checkpoint() == state
                print(f"{name}: 600 MiB stored in {took:.1f} s and read back whole")
                if url:
                    subprocess.run([program("pg_dump"), url], stdout=subprocess.DEVNULL, check=True)
                    print("  pg_dump succeeds")
                else:
                    jobs.cancel(db, claim.job.id)
                    jobs.delete(db, claim.job.id)
                    left = sum(file.stat().st_size for file in Path(folder).iterdir())
                    print(f"  {left / 2**20:.1f} MiB of files once the job is deleted")
    finally:
        postgres.remove()


def full_disk(folder):
    tempfile.tempdir, filler = folder, Path(folder, "filler")
    job = udrl(steps=30_000)
    for name, postgres in (("SQLite", False), ("PostgreSQL", True)):
        with running(postgres=postgres, REINS_CHECKPOINT_SECONDS="0.05") as stack:
            curve = [row | {"seconds": 0} for row in stack.metrics(stack.run(job)["id"])]
            job_id = stack.submit(job)
            until(partial(stack.metrics, job_id))
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**16))
            # A database can go on for a while in the room that its files already have.
            while (reply := stack.client.post("/v1/jobs", json=FILLING)).status_code == 202:
                pass
            time.sleep(3)
            waiting = stack.client.get(f"/v1/jobs/{job_id}").json()["status"]
            filler.unlink()
            ended = stack.ended(job_id)
            same = [row | {"seconds": 0} for row in stack.metrics(job_id)] == curve
            print(
                f"{name}: a submission got {reply.status_code}; the job was {waiting}, then"
                f" {ended['status']} in attempt {ended['attempt']}; same metrics: {same}"
            )


if __name__ == "__main__":
    {"memory": memory, "checkpoint": checkpoint, "disk": full_disk}[sys.argv[1]](*sys.argv[2:])
