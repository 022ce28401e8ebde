"""300 small jobs on three workers, while a random part is killed every few seconds."""

import collections
import random
import re
import signal
import time
from contextlib import suppress

import httpx

from benchmarks.service import running
from tests.support.jobs import cisr, udrl
from tests.support.servers import family, signal_all

JOBS = 300
KINDS = [udrl(steps=6000), cisr(units=8)]
PATIENCE_SECONDS = 1800


def kill_something(stack, dice):
    victim = dice.choice(["slot", "slot", "worker", "worker", "api"])
    process = dice.choice(stack.processes("api" if victim == "api" else "worker"))
    signal_all(family(process)[victim == "slot" :], signal.SIGKILL)
    if victim != "slot":
        process.wait()
        stack.start_api() if victim == "api" else stack.start_worker()
    return victim


def unfinished(stack):
    with suppress(httpx.TransportError):
        return any(
            stack.get("jobs", status=status)["items"] for status in ("queued", "running", "queued")
        )
    return True


def main():
    dice, kills = random.Random(0), collections.Counter()
    with running(postgres=True, REINS_LEASE_SECONDS="3", REINS_CHECKPOINT_SECONDS="0.05") as stack:
        # Each of the 30 distinct jobs runs ten times, and must give the same metrics each time.
        ids = [stack.submit(KINDS[n % 2] | {"seed": n % 30}) for n in range(JOBS)]
        stack.start_worker()
        stack.start_worker()
        started = time.monotonic()
        while unfinished(stack) and time.monotonic() - started < PATIENCE_SECONDS:
            time.sleep(dice.uniform(2, 4))
            kills[kill_something(stack, dice)] += 1
        stack.await_api()
        jobs = [stack.get(f"jobs/{job_id}") for job_id in ids]
        finishes = collections.Counter(re.findall(r"job=(\w+) succeeded", stack.log.read_text()))
        stored = collections.Counter(
            agent["job_id"] for agent in stack.get("agents", limit=1000)["items"]
        )
        twice = sum(finishes[id] > 1 or stored[id] > 1 + n % 2 for n, id in enumerate(ids))
        curves = [[row | {"seconds": 0} for row in stack.metrics(job_id)] for job_id in ids]
        changed = sum(curve != curves[n % 30] for n, curve in enumerate(curves))
    interrupted = sum(job["attempt"] > 1 for job in jobs)
    statuses = collections.Counter(job["status"] for job in jobs)
    print(f"{time.monotonic() - started:.0f} s, kills {dict(kills)}, jobs {dict(statuses)}")
    print(f"interrupted {interrupted}, finished twice {twice}, changed {changed}")
    raise SystemExit(statuses["succeeded"] != JOBS or twice > 0 or changed > 0)


if __name__ == "__main__":
    main()
