"""Whatever is done to the service, a job ends just as an undisturbed one does."""

import json
import signal
import time
from contextlib import suppress

import httpx
import psutil
import pytest
import redis as redis_client

from core.broker.doorbell import QUEUE
from tests.support.jobs import cisr, endless, trouble, udrl
from tests.support.servers import family, signal_all, until

LEASE = 2
JOBS = {
    "udrl": udrl(steps=10_000),
    "cisr": cisr(units=20),
    "sleepy": trouble(3000, delay=0.0003),
}
UNDISTURBED = {}


@pytest.fixture(scope="module", params=["embedded", "postgres"])
def stack(request, new_stack):
    settings = {"REINS_LEASE_SECONDS": str(LEASE), "REINS_CHECKPOINT_SECONDS": "0.05"}
    with new_stack(request.param, **settings) as stack:
        yield stack


apart_only = pytest.mark.parametrize("stack", ["postgres"], indirect=True)


def outcome(stack, job):
    """All that a job left, but for ids and timings."""
    assert job["status"] == "succeeded", job
    result = json.dumps(job["result"])
    weights = []
    for agent in stack.get("agents", job_id=job["id"])["items"]:
        result = result.replace(agent["id"], "")
        export = stack.client.get(f"/v1/agents/{agent['id']}/export?format=safetensors")
        weights.append(export.content)
    return result, weights, [row | {"seconds": 0} for row in stack.metrics(job["id"])]


def undisturbed(stack, name):
    if name not in UNDISTURBED:
        UNDISTURBED[name] = outcome(stack, stack.run(JOBS[name]))
    return UNDISTURBED[name]


def survives(stack, name, disturb):
    """Disturb a job that is under way, and give it once it has ended as it should."""
    expected = undisturbed(stack, name)
    job_id = stack.submit(JOBS[name])
    until(lambda: stack.get(f"jobs/{job_id}")["progress"] > 0.25)
    seen = stack.metrics(job_id)
    disturb(job_id)
    stack.await_api()
    job = stack.ended(job_id)
    assert outcome(stack, job) == expected
    rows = stack.metrics(job_id)
    assert rows[: len(seen)] == seen
    assert [row["seq"] for row in rows] == list(range(1, len(rows) + 1))
    return job


def kill_part(stack, part):
    processes = [member for process in stack.processes(part) for member in family(process)]
    signal_all(processes, signal.SIGKILL)
    psutil.wait_procs(processes, timeout=1)


@pytest.mark.parametrize("name", ["udrl", "cisr"])
def test_the_jobs_process_is_killed(stack, name):
    def disturb(job_id):  # once with the fork server, which the worker must also outlive
        process = stack.job_process(job_id)
        signal_all([process.parent(), process] if name == "udrl" else [process], signal.SIGKILL)

    job = survives(stack, name, disturb)
    assert job["attempt"] == 2
    assert f"job={job['id']} resumes after" in stack.log.read_text()


def test_the_whole_worker_is_killed(stack):
    def disturb(_):
        kill_part(stack, "worker")
        if stack.apart:
            stack.start_worker()

    assert survives(stack, "sleepy", disturb)["attempt"] == 2


def test_a_worker_told_to_stop_hands_its_job_back(stack):
    def disturb(_):
        signal_all(stack.processes("worker"), signal.SIGTERM)
        if stack.apart:
            stack.start_worker()

    job = survives(stack, "sleepy", disturb)
    assert f"job={job['id']} handed back" in stack.log.read_text()


def test_the_api_is_killed(stack):
    def disturb(_):
        kill_part(stack, "api")
        if stack.apart:
            stack.start_api()

    assert survives(stack, "sleepy", disturb)["attempt"] == 1


def test_a_worker_is_frozen_past_its_lease_and_then_woken(stack):
    def disturb(job_id):
        frozen = [member for process in stack.processes("worker") for member in family(process)]
        freeze(stack, frozen)
        second = stack.start_worker()
        until(lambda: stack.get(f"jobs/{job_id}")["attempt"] == 2)
        signal_all(frozen, signal.SIGCONT)
        stack.ended(job_id)
        second.terminate()
        second.wait()

    assert survives(stack, "sleepy", disturb)["attempt"] == 2


def freeze(stack, processes):
    """Stop them between writes, since no one can take SQLite's write lock from its holder."""
    while True:
        signal_all(processes, signal.SIGSTOP)
        with suppress(httpx.TimeoutException):
            stack.client.post("/v1/sign-in-codes", timeout=1)
            return
        signal_all(processes, signal.SIGCONT)


@apart_only
def test_redis_is_restarted_empty(stack, redis):
    queued = []

    def disturb(_):
        queued.append(stack.submit(trouble()))
        redis.stop()
        redis.start()

    assert survives(stack, "sleepy", disturb)["attempt"] == 1
    assert stack.ended(queued[0])["status"] == "succeeded"


@apart_only
@pytest.mark.parametrize("state", ["down", "frozen"])
def test_redis_does_not_answer_at_submission(stack, redis, state):
    redis.stop() if state == "down" else redis.process.send_signal(signal.SIGSTOP)
    job_id = stack.submit(trouble())
    ready = stack.client.get("/readyz")
    redis.start() if state == "down" else redis.process.send_signal(signal.SIGCONT)
    assert (ready.status_code, ready.json()["detail"]) == (503, "the broker does not answer")
    assert stack.ended(job_id)["status"] == "succeeded"


@apart_only
def test_postgres_is_restarted(stack, postgres):
    def disturb(_):
        postgres.stop()
        replies = [stack.client.post("/v1/jobs", json=trouble()), stack.client.get("/readyz")]
        time.sleep(LEASE)
        postgres.start()
        assert [(reply.status_code, reply.json()["code"]) for reply in replies] == [
            (503, "unavailable")
        ] * 2

    job = survives(stack, "sleepy", disturb)
    assert stack.get("jobs", limit=1)["items"] == [job]


@apart_only
def test_postgres_is_frozen(stack, postgres):
    def disturb(_):
        signal_all(frozen := postgres.processes(), signal.SIGSTOP)
        try:
            reply = stack.client.get("/v1/jobs", timeout=30)
        finally:
            signal_all(frozen, signal.SIGCONT)
        assert (reply.status_code, reply.json()["code"]) == (503, "unavailable")

    survives(stack, "sleepy", disturb)


@apart_only
def test_a_message_is_delivered_twice(stack):
    broker = redis_client.Redis.from_url(stack.env["REINS_BROKER_URL"])
    queued = []

    def disturb(_):
        queued.append(stack.submit(trouble()))
        message = until(lambda: broker.lindex(QUEUE, 0))
        broker.lpush(QUEUE, message, message)

    assert survives(stack, "sleepy", disturb)["attempt"] == 1
    assert stack.ended(queued[0])["attempt"] == 1
    until(lambda: not broker.llen(QUEUE))
    assert len(stack.get("agents", job_id=queued[0])["items"]) == 1


def test_an_idle_worker_with_two_cores_a_job_takes_what_a_busy_one_has_not_begun(stack):
    undisturbed(stack, "sleepy")
    busy = stack.submit(endless())
    until(lambda: stack.metrics(busy))
    second = stack.launch("worker", "--workers", 1, "--cores-per-job", 2)

    # The job outlives its other process, and ends as it does on one core.
    job = survives(stack, "sleepy", lambda id: stack.job_process(id).children()[0].kill())
    assert job["attempt"] == 2
    until(lambda: len(family(second)) == 2)  # it and its fork server

    study = stack.post("studies", {"job": JOBS["sleepy"], "seeds": [0, 1]})
    until(lambda: stack.get(f"studies/{study['id']}")["progress"] > 0)
    assert stack.get(f"jobs/{busy}")["status"] == "running"

    # The study also outlives the loss of that worker.
    signal_all(family(second), signal.SIGKILL)
    stack.post(f"jobs/{busy}/cancel")
    assert stack.get(f"studies/{study['id']}", wait=120)["counts"] == {"succeeded": 2}


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="it needs Linux's prlimit")
@pytest.mark.parametrize("stack", ["embedded"], indirect=True)
def test_the_disk_is_full_for_a_while(stack):
    def limit_files(size):
        for process in family(stack.started[0]):
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    def disturb(_):
        limit_files(0)
        reply = stack.client.post("/v1/jobs", json=trouble())
        time.sleep(1)
        limit_files(psutil.RLIM_INFINITY)
        assert (reply.status_code, reply.json()["code"]) == (503, "unavailable")

    job = survives(stack, "sleepy", disturb)
    assert stack.get("jobs", limit=1)["items"] == [job]
