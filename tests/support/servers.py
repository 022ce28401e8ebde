"""Throwaway PostgreSQL and Redis servers, and real Reins processes on top of them."""

import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import psycopg

from core.common.settings import Settings
from core.store.database import Database

REINS = str(Path(sys.executable).with_name("reins"))
TOKEN = "token-for-tests-only"


class MissingProgramError(Exception):
    pass


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := (str(debian[-1]) if debian else shutil.which(name)):
        return found
    raise MissingProgramError(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=90):
    """The first true value of `condition`. Its patience is no claim about speed."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.03)
    return value


def listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(
            [program("redis-server"), *options], stdout=subprocess.DEVNULL
        )
        until(lambda: listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()


class Postgres:
    def __init__(self):
        initdb = program("initdb")
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="reins-postgres-")
        self.names = (f"reins{number}" for number in itertools.count())
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run(
            initdb, "--username=reins", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C"
        )
        self.start()

    def _run(self, *command):
        where = ["--pgdata", self.folder]
        subprocess.run(
            [*command, *where], user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run(program("pg_ctl"), "start", "-o", options, "--log", f"{self.folder}/log")

    def stop(self):
        self._run(program("pg_ctl"), "stop", "--mode=immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        server, name = f"postgresql://reins@127.0.0.1:{self.port}", next(self.names)
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def signal_all(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Stack:
    """`reins serve`; or, given a broker, an API and a worker that share no data folder."""

    def __init__(self, folder, slots=1, **settings):
        self.folder, self.slots = Path(folder), slots
        self.log = self.folder / "log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.apart = "REINS_BROKER_URL" in settings
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("REINS_")}
        self.env |= {"REINS_DATA_DIR": str(self.folder / "data"), "REINS_TOKEN": TOKEN}
        self.env |= {"REINS_URL": self.url, **settings}
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=150, trust_env=False)
        self.started = []

    def launch(self, *arguments):
        own = {"REINS_DATA_DIR": tempfile.mkdtemp(dir=self.folder)} if self.apart else {}
        with self.log.open("a") as log:
            command = [REINS, *map(str, arguments)]
            process = psutil.Popen(
                command, env=self.env | own, cwd=self.folder, stdout=log, stderr=log
            )
        self.started.append(process)
        return process

    def start_api(self):
        self.launch("api", "--port", self.port)

    def start_worker(self):
        return self.launch("worker", "--workers", self.slots)

    def start(self):
        if self.apart:
            self.start_api()
            self.start_worker()
        else:
            self.launch("serve", "--port", self.port, "--workers", self.slots)
        self.await_api()
        return self

    def await_api(self):
        def ready():
            with suppress(httpx.TransportError):
                return self.client.get("/readyz").is_success

        until(ready)

    def processes(self, part):
        """The living processes that run `reins PART`, whoever started them."""
        found = []
        for process in (member for root in self.started for member in family(root)):
            with suppress(psutil.Error):
                if part in process.cmdline():
                    found.append(process)
        return found

    def job_process(self, job_id):
        return psutil.Process(
            int(re.findall(rf"job={job_id} attempt \d+ in process (\d+)", self.log.read_text())[-1])
        )

    def stop(self):
        everyone = [member for root in self.started for member in family(root)]
        signal_all(self.started, signal.SIGTERM)
        psutil.wait_procs(self.started, timeout=20)
        signal_all(everyone, signal.SIGKILL)
        self.started = []

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    def database(self):
        url = self.env.get("REINS_DATABASE_URL", "")
        return Database(replace(Settings.load(), data_dir=self.folder / "data", database_url=url))

    def get(self, path, **query):
        reply = self.client.get(f"/v1/{path}", params=query)
        assert reply.is_success, reply.text
        return reply.json()

    def post(self, path, body=None):
        reply = self.client.post(f"/v1/{path}", json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def submit(self, body):
        return self.post("jobs", body)["id"]

    def ended(self, job_id):
        return self.get(f"jobs/{job_id}", wait=140)

    def run(self, body):
        job = self.ended(self.submit(body))
        assert job["status"] == "succeeded", job
        return job

    def metrics(self, job_id):
        return self.get(f"jobs/{job_id}/metrics", limit=100_000)["items"]

    def cli(self, *arguments, **options):
        command = [REINS, *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True, **options
        )
