import signal

from tests.support.jobs import cisr, endless, trouble
from tests.support.servers import alive, signal_all, until


def test_a_faulty_environment_fails_its_own_job_and_the_worker_goes_on(strict):
    expected = {
        "hang": (5, "hung", "in go_wrong (own_envs.py"),
        "raise": (1, "environment_error", "the valve is stuck"),
        "nan": (1, "environment_error", "nan in a reward"),
        "exit": (1, "environment_error", "SystemExit: no licence"),
        "die": (5, "worker_lost", "5 attempts in a row"),
        "crash": (5, "worker_lost", "Segmentation fault"),
        "leak": (1, "out_of_memory", "limit of 300 MB"),
    }
    ids = {fault: strict.submit(trouble(fault=fault)) for fault in expected}
    for fault, (attempts, code, cause) in expected.items():
        job = strict.ended(ids[fault])
        assert (job["status"], job["attempt"], job["error"]["code"]) == ("failed", attempts, code)
        assert cause in job["error"]["message"]
    assert list(strict.folder.glob("leaked-*"))
    until(lambda: not strict.marked("leaked") and not strict.marked("hung"))
    strict.run(trouble())


def test_the_memory_limit_holds_for_a_job_that_was_estimated_to_fit(strict):
    rows = ["S" + "F" * 127, *["F" * 128] * 126, "F" * 127 + "G"]
    params = {"students": 10, "units": 1, "student": {"hidden": []}}
    large = cisr(env="FrozenLake-v1", env_kwargs={"desc": rows}) | {"params": params}
    assert strict.ended(strict.submit(large))["error"]["code"] == "out_of_memory"


def test_a_slow_environment_is_not_taken_for_a_hung_one(strict):
    job = strict.run(trouble(steps=1, delay=0.05))
    assert job["attempt"] == 1
    assert strict.metrics(job["id"])[0]["seconds"] > 1.5  # it outlasted the stall limit
    until(lambda: not alive(strict.job_process_id(job["id"])))  # no process has a second job


def test_frozen_processes_are_replaced_though_they_fill_every_slot(strict):
    ids = [strict.submit(endless()) for _ in range(2)]
    until(lambda: all(map(strict.metrics, ids)))
    frozen = strict.processes("worker")[0].children(recursive=True)
    assert len(frozen) == 3  # with the fork server
    signal_all(frozen, signal.SIGSTOP)
    until(lambda: all(strict.get(f"jobs/{job_id}")["attempt"] == 2 for job_id in ids))
    assert not any(alive(process.pid) for process in frozen)
    for job_id in ids:
        strict.post(f"jobs/{job_id}/cancel")
    strict.run(trouble())
