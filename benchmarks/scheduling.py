"""How soon jobs start and stop, what checkpoints cost, and how a study spreads over slots."""

import random
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime
from multiprocessing import get_context

from benchmarks.service import WARM_UP, run_job, running, seconds
from core.algorithms import ALGORITHMS, parse_job
from core.store import claims, jobs
from tests.support.jobs import cisr, udrl
from tests.support.servers import signal_all, until

LONG = {
    "LunarLander": udrl("LunarLander-v3", 1_000_000),
    "100 students on Frozen Lake": cisr() | {"params": {"students": 100, "units": 50}},
}
STUDY = {"job": udrl(steps=60_000), "seeds": list(range(12))}


def between(job, first, second):
    return (
        datetime.fromisoformat(job[second]) - datetime.fromisoformat(job[first])
    ).total_seconds()


def start_and_stop(stack):
    waits = []
    for _ in range(20):
        time.sleep(random.random() / 2)
        waits.append(between(stack.run(WARM_UP), "created_at", "started_at"))
    print(f"  an idle worker starts a job within {max(waits):.2f} s (worst of 20)")

    frees = []
    for long in [*LONG.values()] * 3:
        running_id, next_id = stack.submit(long), stack.submit(WARM_UP)
        time.sleep(1 + random.random())
        cancelled = stack.post(f"jobs/{running_id}/cancel")
        frees.append(
            between(cancelled | {"next": stack.ended(next_id)["started_at"]}, "finished_at", "next")
        )
    print(f"  a cancel frees its slot within {max(frees):.2f} s (worst of 6)")

    job_id = stack.submit(LONG["LunarLander"])
    until(lambda: stack.metrics(job_id))
    signal_all(stack.processes("worker"), signal.SIGTERM)
    took = seconds(lambda: until(lambda: stack.get(f"jobs/{job_id}")["status"] == "queued"))
    print(f"  a worker told to stop hands its job back in {took:.2f} s")


def trainer_for(request):
    spec = parse_job(request).prepare()[0]
    return ALGORITHMS[spec.algorithm].new_trainer(spec)


def checkpoint_cost(db):
    for name, request in LONG.items():
        trainer, deadline = trainer_for(request), time.monotonic() + 4
        while time.monotonic() < deadline:
            trainer.step()
        jobs.submit(db, jobs.NewJob(request, []), jobs.Idempotency(), 10)
        claim = claims.claim_next(db, 30)

        def save(trainer=trainer, claim=claim):
            claim.record([], 0, claims.Checkpoint(0, 0, trainer.save().to_bytes()))

        size, took = len(trainer.save().to_bytes()) / 2**20, seconds(save, 5)
        print(
            f"  a checkpoint of {name}: {size:.1f} MB, {took * 1e3:.0f} ms, {took / 10:.1%} of 10 s"
        )


def train(request):
    trainer = trainer_for(request)
    while not trainer.done:
        trainer.step()


def study_times(slots):
    with running(slots) as stack:
        run_job(stack.client, {"job": udrl(steps=30_000), "seeds": [100, 101]}, "studies")
        served = seconds(lambda: run_job(stack.client, STUDY, "studies"))
    with ProcessPoolExecutor(slots, get_context("spawn")) as pool:
        list(pool.map(train, [udrl(steps=30_000)] * 2))
        bare = seconds(
            lambda: list(pool.map(train, [STUDY["job"] | {"seed": s} for s in STUDY["seeds"]]))
        )
    return served, bare


def main():
    for postgres in (False, True):
        print("PostgreSQL and Redis" if postgres else "SQLite and the embedded broker")
        with running(postgres=postgres) as stack:
            start_and_stop(stack)
            stack.stop()
            checkpoint_cost(stack.database())
    (one, bare_one), (two, bare_two) = study_times(1), study_times(2)
    print(f"a study of 12 jobs: {one:.1f} s on one slot, {two:.1f} s on two, {one / two:.2f}×")
    print(f"bare processes: {bare_one:.1f} s and {bare_two:.1f} s, {bare_one / bare_two:.2f}×")


if __name__ == "__main__":
    main()
