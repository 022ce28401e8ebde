"""Simulators' habits that only real processes show."""

import subprocess
import sys

from cli.parts import CHILD_SETTINGS
from tests.support.jobs import udrl
from tests.support.servers import until
from tests.support.training import job


def seats(stack):
    return list(stack.folder.glob("seat-*"))


def test_a_banner_and_a_missing_frame_rate_break_nothing(strict):
    agent = f"agents/{strict.run(udrl('Licensed-v0', 600))['result']['agent_id']}"
    assert strict.post(f"{agent}/rollouts", {"episodes": 2})["mean_length"] == 20
    assert strict.client.get(f"/v1/{agent}/video").headers["x-length"] == "20"
    assert not seats(strict)


def test_a_module_that_imports_arrow_starts_no_thread_and_so_is_imported_once():
    code = "import psutil, pyarrow; print(psutil.Process().num_threads())"
    assert int(subprocess.check_output([sys.executable, "-c", code], env=CHILD_SETTINGS)) == 1


def test_the_error_has_the_users_line_and_the_log_the_traceback(strict):
    error = strict.ended(strict.submit(udrl("Faulty-v0")))["error"]
    assert "KeyError: 'price' (own_habits.py, line" in error["message"]
    assert '{}["price"]' in strict.log.read_text()


def test_a_trusted_environment_takes_free_text(strict):
    strict.run(udrl("Tunable-v0", 100, env_kwargs={"data": "mine.csv", "config": {"mode": "fast"}}))


def test_rollouts_take_settings_and_report_failures(strict):
    trained = strict.run(job("udrl", "Cellar-v0", 200, params={"failure": {"info": "spoiled"}}))
    path = f"agents/{trained['result']['agent_id']}/rollouts"
    hot = strict.post(path, {"env_kwargs": {"outside": 500}, "episodes": 2})
    assert hot["failure_rate"] == 1 and not hot["in_range"]
    assert [(episode["failures"], episode["success"]) for episode in hot["episodes"]] == [
        (1, False)
    ] * 2
    refusal = strict.client.post(f"/v1/{path}", json={"env_kwargs": {"outsid": 1}})
    assert refusal.status_code == 422 and "accepts: outside" in refusal.json()["detail"]
    plain = strict.post(
        f"agents/{strict.run(udrl('Quiz-v0', 100))['result']['agent_id']}/rollouts", {}
    )
    assert plain["failure_rate"] is plain["episodes"][0]["success"] is None


def test_slow_resets_are_not_a_hang_and_a_cancel_closes_every_instance(strict):
    job_id = strict.submit(job("cisr", "Licensed-v0", 9_600, env_kwargs={"wait": 0.35}))
    until(lambda: len(seats(strict)) == 7)  # one tick has by now outlasted the stall limit
    assert strict.post(f"jobs/{job_id}/cancel")["attempt"] == 1
    until(lambda: not seats(strict))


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
