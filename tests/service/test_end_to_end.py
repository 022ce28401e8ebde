import signal
import stat

import httpx
import psutil
import pytest

from tests.support.jobs import cisr, endless, udrl
from tests.support.servers import TOKEN, family, until


@pytest.mark.parametrize("backend", ["embedded", "postgres"])
def test_both_algorithms_learn_and_everything_outlives_a_restart(new_stack, backend):
    # With no modules of the operator's, the current folder is not on the import path at all.
    with new_stack(backend, REINS_ENV_MODULES="") as stack:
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


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_serve_leaves_no_process_behind_and_hands_its_job_back(new_stack, how):
    with new_stack() as stack:
        job_id = stack.submit(endless())
        until(lambda: stack.metrics(job_id))
        everyone = family(stack.started[0])
        with stack.client.stream("GET", f"/v1/jobs/{job_id}/events"):  # must not hold it up
            stack.started[0].send_signal(how)
            until(lambda: not any(alive(process) for process in everyone))
        assert f"job={job_id} handed back" in stack.log.read_text()


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_first_start_makes_a_private_token_and_never_prints_it(new_stack):
    stack = new_stack(REINS_TOKEN="")
    with stack:
        until(lambda: "Ctrl-C" in stack.log.read_text())
        token = stack.cli("token").stdout.strip()
        file = stack.folder / "data/token"
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert stat.S_IMODE(file.parent.stat().st_mode) == 0o700
        assert token not in stack.log.read_text()
        headers = {"Authorization": f"Bearer {token}"}
        assert httpx.post(f"{stack.url}/v1/jobs", json=udrl(), headers=headers).status_code == 202

        second = stack.cli("serve", "--port", stack.port)
        assert second.returncode == 2
        assert f"cannot listen on 127.0.0.1 port {stack.port}" in second.stderr
