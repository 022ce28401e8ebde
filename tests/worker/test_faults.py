import pytest

from tests.support.jobs import trouble


@pytest.fixture(scope="module")
def stack(new_stack):
    with new_stack(slots=2, REINS_LEASE_SECONDS="1", REINS_STALL_SECONDS="1.5") as stack:
        yield stack


def test_a_faulty_environment_fails_its_own_job_and_the_worker_goes_on(stack):
    expected = {
        "raise": (1, "environment_error", "the valve is stuck"),
        "nan": (1, "environment_error", "nan in a reward"),
        "hang": (5, "hung", "in step (own_envs.py"),
        "die": (5, "worker_lost", "5 attempts in a row"),
    }
    ids = {fault: stack.submit(trouble(fault=fault)) for fault in expected}
    for fault, (attempts, code, cause) in expected.items():
        job = stack.ended(ids[fault])
        assert (job["status"], job["attempt"], job["error"]["code"]) == ("failed", attempts, code)
        assert cause in job["error"]["message"]
    stack.run(trouble())


def test_a_slow_environment_is_not_taken_for_a_hung_one(stack):
    job = stack.run(trouble(steps=1, delay=0.1))
    assert job["attempt"] == 1
    assert stack.metrics(job["id"])[0]["seconds"] > 1.5  # it outlasted the stall limit
