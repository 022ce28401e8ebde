"""Simulators' habits that only real processes show."""

import pytest

from tests.support.jobs import udrl
from tests.support.servers import until
from tests.support.training import job


@pytest.fixture(scope="module")
def stack(new_stack):
    with new_stack(REINS_STALL_SECONDS="1.5", REINS_TRUSTED_ENVS="Other-v0, tunable-v0") as stack:
        yield stack


def seats(stack):
    return list(stack.folder.glob("seat-*"))


def test_a_banner_and_a_missing_frame_rate_break_nothing(stack):
    agent = f"agents/{stack.run(udrl('Licensed-v0', 600))['result']['agent_id']}"
    assert stack.post(f"{agent}/rollouts", {"episodes": 2})["mean_length"] == 20
    assert stack.client.get(f"/v1/{agent}/video").headers["x-length"] == "20"
    assert not seats(stack)


def test_the_error_has_the_users_line_and_the_log_the_traceback(stack):
    error = stack.ended(stack.submit(udrl("Faulty-v0")))["error"]
    assert "KeyError: 'price' (own_habits.py, line" in error["message"]
    assert '{}["price"]' in stack.log.read_text()


def test_a_trusted_environment_takes_free_text(stack):
    stack.run(udrl("Tunable-v0", 100, env_kwargs={"data": "mine.csv", "config": {"mode": "fast"}}))


def test_rollouts_take_settings_and_report_failures(stack):
    trained = stack.run(job("udrl", "Cellar-v0", 200, params={"failure": {"info": "spoiled"}}))
    path = f"agents/{trained['result']['agent_id']}/rollouts"
    hot = stack.post(path, {"env_kwargs": {"outside": 500}, "episodes": 2})
    assert hot["failure_rate"] == 1 and not hot["in_range"]
    assert [(episode["failures"], episode["success"]) for episode in hot["episodes"]] == [
        (1, False)
    ] * 2
    refusal = stack.client.post(f"/v1/{path}", json={"env_kwargs": {"outsid": 1}})
    assert refusal.status_code == 422 and "accepts: outside" in refusal.json()["detail"]
    plain = stack.post(
        f"agents/{stack.run(udrl('Quiz-v0', 100))['result']['agent_id']}/rollouts", {}
    )
    assert plain["failure_rate"] is plain["episodes"][0]["success"] is None


def test_slow_resets_are_not_a_hang_and_a_cancel_closes_every_instance(stack):
    job_id = stack.submit(job("cisr", "Licensed-v0", 9_600, env_kwargs={"wait": 0.35}))
    until(lambda: len(seats(stack)) == 7)  # one tick has by now outlasted the stall limit
    assert stack.post(f"jobs/{job_id}/cancel")["attempt"] == 1
    until(lambda: not seats(stack))


def test_the_check_needs_no_server_and_names_a_clash_of_packages(new_stack):
    stack = new_stack()
    checked = stack.cli("check", "singleton-v0")
    assert checked.returncode == 0 and "one to a process" in checked.stdout
    (stack.folder / "plant.py").write_text("from core.physics import Boiler")
    stack.env["REINS_ENV_MODULES"] = "plant"
    assert "Reins has a package named 'core' too" in stack.cli("check", "Plant-v0").stderr
    stack.env["PYTHONPATH"] = str(stack.folder / "mine")
    (stack.folder / "mine/core").mkdir(parents=True)
    (stack.folder / "mine/core/__init__.py").touch()
    assert "hides Reins's own package 'core'" in stack.cli("jobs").stderr
