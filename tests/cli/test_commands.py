import json
import subprocess
import sys

from tests.support.jobs import endless, trouble
from tests.support.servers import REINS, free_port, until


def answer(reins, *arguments):
    done = reins.cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_from_training_to_export(reins):
    name = "\x1b[2J[red]x"
    job = answer(reins, "train", "udrl", "Trouble-v0", "--set", "total_steps=1e3", "--name", name)
    agent = job["result"]["agent_id"]
    assert (job["params"]["total_steps"], job["name"]) == (1000, name)
    assert agent in reins.cli("watch", job["id"]).stdout
    assert agent in reins.cli("agents").stdout
    assert r"\x1b[2J[red]x" in reins.cli("jobs", "--name", "[RED]").stdout
    assert answer(reins, "act", agent, "[0]", "--return", "-3")["command"]["desired_return"] == -3
    assert len(answer(reins, "rollout", agent, "--episodes", "3")["episodes"]) == 3
    assert reins.cli("csv", job["id"]).stdout.startswith("seq,step,")
    assert "cannot be filmed" in reins.cli("video", agent).stderr

    assert reins.cli("export", agent, "--format", "safetensors").returncode == 0
    assert (reins.folder / f"{agent}.safetensors").stat().st_size
    assert "exists" in reins.cli("export", agent, "--format", "safetensors").stderr
    assert reins.cli("delete", job["id"]).returncode == 0
    assert agent not in reins.cli("agents").stdout


def test_a_study_file_prints_a_table_by_teacher(reins):
    study = "job: {algorithm: cisr, env: reins/FrozenLake-v0, params: {units: 1, students: 2}}\n"
    study += "grid:\n  params.teachers: [[hr], [back:3]]\n"
    lines = reins.cli("submit", "-", input=study).stdout.splitlines()
    assert [line.split()[0] for line in lines[1:4]] == ["TEACHER", "hr", "back:3"]


def test_a_job_is_renamed_and_finished_on_a_server_that_is_found_by_its_folder(reins):
    job_id = reins.submit(endless())
    env = {name: value for name, value in reins.env.items() if name != "REINS_URL"}
    subprocess.run([REINS, "rename", job_id, "kept"], env=env, check=True)
    until(lambda: reins.metrics(job_id))
    job = answer(reins, "finish", job_id)
    assert (job["name"], job["status"], job["finishing"]) == ("kept", "succeeded", True)


def test_exit_codes(reins):
    assert reins.cli("submit", "-", input=json.dumps(trouble(fault="raise"))).returncode == 1
    refused = reins.cli("train", "udrl", "CartPole")
    assert (refused.returncode, "use 'CartPole-v1'" in refused.stderr) == (2, True)
    assert reins.cli("submit", "missing.yaml").returncode == 2

    job_id = reins.cli("submit", "-", "--no-wait", input=json.dumps(endless())).stdout.strip()
    assert reins.cli("cancel", job_id).returncode == 0
    assert reins.cli("watch", job_id).returncode == 3

    nobody = reins.env | {"REINS_URL": f"127.0.0.1:{free_port()}"}
    assert subprocess.run([REINS, "jobs"], env=nobody, capture_output=True).returncode == 4


def test_parameters_are_listed_from_the_specs(reins):
    assert "preset = fast" in reins.cli("params", "UDRL").stdout
    assert "student.learning_rate" in reins.cli("params", "cisr").stdout


def test_client_commands_import_nothing_heavy():
    code = "import sys, cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "pydantic", "sqlalchemy", "celery"} & set(loaded)
