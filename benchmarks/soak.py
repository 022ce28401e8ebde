"""300 small jobs, some from a dataset, on three workers while random parts are killed."""

import collections
import random
import re
import signal
import time
from contextlib import suppress

import httpx

from benchmarks.service import running
from tests.support import logs, tasks  # noqa: F401 (it registers the log's environment)
from tests.support.jobs import cisr, udrl
from tests.support.servers import family, signal_all, until

JOBS = 300
JOBS_A_KILL = 8
"""By progress and not by the clock, so that a slow machine gets as many kills as a fast one."""
PATIENCE_SECONDS = 600


def kill_something(stack, dice):
    victim = dice.choice(["job", "job", "fork server", "worker", "worker", "api"])
    process = dice.choice(stack.processes("api" if victim == "api" else "worker"))
    if victim in ("worker", "api"):
        arguments = process.cmdline()[2:]
        signal_all(family(process), signal.SIGKILL)
        process.wait()
        stack.launch(*arguments)
    elif victim == "fork server":
        signal_all(process.children(), signal.SIGKILL)
    else:  # a job's own process, or one that steps its environments
        below = set(family(process)[1:]) - set(process.children())
        if not below:
            return "nothing"
        signal_all([dice.choice(sorted(below, key=lambda each: each.pid))], signal.SIGKILL)
    return victim


def await_end(stack, job_id):
    def ended():
        with suppress(httpx.TransportError):
            return stack.get(f"jobs/{job_id}", wait=60)["finished_at"]

    until(ended, PATIENCE_SECONDS)


def main():
    dice, kills = random.Random(0), collections.Counter()
    with running(postgres=True, REINS_LEASE_SECONDS="3", REINS_CHECKPOINT_SECONDS="0.05") as stack:
        dataset = stack.client.post("/v1/datasets", content=logs.table()).json()["id"]
        from_log = {"algorithm": "udrl", "dataset": dataset, "params": {"rounds": 12}}
        kinds = [udrl(steps=6000), cisr(units=8), from_log]
        # Each of the 30 distinct jobs runs ten times, and must give the same metrics each time.
        ids = [stack.submit(kinds[n % 3] | {"seed": n % 30}) for n in range(JOBS)]
        stack.start_worker()
        stack.launch("worker", "--workers", 1, "--cores-per-job", 2)
        started = time.monotonic()
        for number, job_id in enumerate(ids):
            await_end(stack, job_id)
            if number % JOBS_A_KILL == 0:
                time.sleep(dice.random())
                kills[kill_something(stack, dice)] += 1
        stack.await_api()
        jobs = [stack.get(f"jobs/{job_id}") for job_id in ids]
        finishes = collections.Counter(re.findall(r"job=(\w+) succeeded", stack.log.read_text()))
        stored = collections.Counter(
            agent["job_id"] for agent in stack.get("agents", limit=1000)["items"]
        )
        twice = sum(finishes[id] > 1 or stored[id] > 1 + (n % 3 == 1) for n, id in enumerate(ids))
        curves = [[row | {"seconds": 0} for row in stack.metrics(job_id)] for job_id in ids]
        changed = sum(curve != curves[n % 30] for n, curve in enumerate(curves))
    interrupted = sum(job["attempt"] > 1 for job in jobs)
    statuses = collections.Counter(job["status"] for job in jobs)
    print(f"{time.monotonic() - started:.0f} s, kills {dict(kills)}, jobs {dict(statuses)}")
    print(f"interrupted {interrupted}, finished twice {twice}, changed {changed}")
    raise SystemExit(statuses["succeeded"] != JOBS or twice > 0 or changed > 0)


if __name__ == "__main__":
    main()
