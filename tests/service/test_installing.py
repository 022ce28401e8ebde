import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml
from packaging.requirements import Requirement

from tests.support.jobs import cisr, udrl
from tests.support.servers import Stack, program, until

ROOT = Path(__file__).parents[2]
PASSWORD = "p@ss/w%20rd#?"


def test_the_wheel_holds_every_file_of_the_source(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [
        f
        for top in ("api", "cli", "core", "migrations", "worker")
        for f in (ROOT / top).rglob("*.*")
    ]
    assert {str(f.relative_to(ROOT)) for f in files if "__pycache__" not in f.parts} <= packed


def test_the_image_takes_a_cpu_build_of_torch_that_pip_will_not_replace():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    [torch] = (each for each in map(Requirement, listed) if each.name == "torch")
    [version] = re.findall(r"pytorch-cpu>=([\d.]+)", (ROOT / "Dockerfile").read_text())
    assert version in torch.specifier


def test_the_default_slots_keep_to_a_containers_quota():
    """In a mount namespace of its own, where a file stands in for the kernel's."""
    apart = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs none /sys/fs/cgroup"
    if not shutil.which("unshare") or subprocess.run([*apart, mount]).returncode:
        pytest.skip("it needs Linux's mount namespaces")
    script = f'{mount}; echo 100000 100000 > /sys/fs/cgroup/cpu.max; "$0" -c "$1"'
    code = "from cli import parts; print(parts._slots(None, parts.Settings.load()))"
    assert subprocess.check_output([*apart, script, sys.executable, code], cwd=ROOT) == b"1\n"


@pytest.fixture(scope="module")
def services():
    config = subprocess.check_output(
        [program("docker-compose"), "config"],
        cwd=ROOT,
        env=os.environ | {"POSTGRES_PASSWORD": PASSWORD},
    )
    return yaml.safe_load(config)["services"]


def test_compose_publishes_the_api_alone(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]


def test_the_compose_services_own_commands_run_a_job_and_spread_a_study(
    services, postgres, redis, tmp_path
):
    """With no Docker engine: only the hosts' names and the API's address are changed."""
    database = urlsplit(postgres.new_database(PASSWORD))
    settings = {
        key: value.replace(
            "postgres:5432/reins", f"127.0.0.1:{database.port}{database.path}"
        ).replace("redis:6379", f"127.0.0.1:{redis.port}")
        for key, value in services["api"]["environment"].items()
        if value
    }
    assert (
        services["worker"]["environment"]
        == services["migrate"]["environment"]
        == services["api"]["environment"]
    )
    stack = Stack(tmp_path, **settings)
    stack.apart = False  # one data folder, in which the health check looks

    def local(command):
        words = {"0.0.0.0": "127.0.0.1", "8000": str(stack.port), "$$": "$"}
        text = shlex.join(command)
        for old, new in words.items():
            text = text.replace(old, new)
        return shlex.split(text)

    def healthy(name):
        kind, *command = local(services[name]["healthcheck"]["test"])
        env = stack.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        return (
            subprocess.run(
                command, shell=kind == "CMD-SHELL", env=env, capture_output=True
            ).returncode
            == 0
        )

    try:
        assert not healthy("api")
        assert not healthy("worker")
        assert stack.launch(*services["migrate"]["command"][1:]).wait() == 0
        for name in ("api", "worker", "worker"):
            stack.launch(*local(services[name]["command"])[1:])
        until(lambda: healthy("api") and healthy("worker"))
        assert httpx.get(f"{stack.url}/v1/jobs").status_code == 401
        stack.run(cisr())
        until(lambda: stack.log.read_text().count("worker started") == 2)
        study = stack.post("studies", {"job": udrl(steps=2000), "seeds": [*range(4)]})
        until(lambda: stack.get(f"studies/{study['id']}")["counts"].get("running") == 2)
        study = stack.get(f"studies/{study['id']}", wait=120)
        assert (study["counts"], study["summary"][0]["jobs"]) == ({"succeeded": 4}, 4)
    finally:
        stack.stop()
