"""Throwaway PostgreSQL and Redis servers, and real Reins processes on top of them."""

import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import psycopg

from core.common.settings import Settings
from core.store.database import Database

REINS = str(Path(sys.executable).with_name("reins"))
PROGRAMS = f"{os.environ['PATH']}:/usr/sbin"
TOKEN = "token-for-tests-only"


class MissingProgramError(Exception):
    pass


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := (str(debian[-1]) if debian else shutil.which(name, path=PROGRAMS)):
        return found
    raise MissingProgramError(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=90):
    """The first true value of `condition`. Its patience is no claim about speed."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "the condition never came to hold"
        time.sleep(0.05 + waited / 50)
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
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self._run(program("pg_ctl"), "start", "-o", options, "--log", f"{self.folder}/log")

    def stop(self):
        self._run(program("pg_ctl"), "stop", "--mode=immediate")

    def processes(self):
        pid = Path(self.folder, "postmaster.pid").read_text().split()[0]
        return family(psutil.Process(int(pid)))

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self, password=None):
        """Its URL, which leaves out any password that it asks for."""
        server, name = f"postgresql://reins@127.0.0.1:{self.port}", next(self.names)
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            if password:
                connection.execute(f"ALTER ROLE reins PASSWORD '{password}'")
                rules = Path(self.folder, "pg_hba.conf")
                rules.write_text(f"host {name} all all scram-sha-256\n{rules.read_text()}")
                connection.execute("SELECT pg_reload_conf()")
        return f"{server}/{name}"


@contextmanager
def pgbouncer(postgres, url):
    """The URL of the same database, through a PgBouncer that pools transactions."""
    port, folder = free_port(), Path(postgres.folder)
    (folder / "users").write_text('"reins" ""')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = trust\nauth_file = users\npool_mode = transaction\n"
    )
    command = [program("pgbouncer"), "--quiet", "pgbouncer.ini"]
    with subprocess.Popen(command, user=postgres.user, cwd=folder) as process:
        try:
            until(lambda: listening(port))
            yield url.replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)  # its files stay open until its last thread has ended
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    return False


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
        self.started, self.prefix = [], []

    def launch(self, *arguments):
        own = {"REINS_DATA_DIR": tempfile.mkdtemp(dir=self.folder)} if self.apart else {}
        with self.log.open("a") as log:
            command = [*self.prefix, REINS, *map(str, arguments)]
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
        """The living processes that run `reins PART`, whoever started them, without their forks."""
        found = []
        for process in (member for root in self.started for member in family(root)):
            with suppress(psutil.Error):
                if part in process.cmdline() and part not in process.parent().cmdline():
                    found.append(process)
        return found

    def job_process_id(self, job_id):
        log = self.log.read_text()
        return int(re.findall(rf"job={job_id} attempt \d+ in process (\d+)", log)[-1])

    def job_process(self, job_id):
        return psutil.Process(self.job_process_id(job_id))

    def marked(self, kind):
        """The processes for which an environment has left a file, and which still live."""
        pids = (int(file.name.rpartition("-")[2]) for file in self.folder.glob(f"{kind}-*"))
        return list(filter(alive, pids))

    def send_only(self, method, path, body=None):
        """A connection that has sent a request, and reads no reply."""
        content = b"" if body is None else json.dumps(body).encode()
        head = f"{method} /v1/{path} HTTP/1.1\r\nHost: reins\r\nAuthorization: Bearer {TOKEN}\r\n"
        connection = socket.create_connection(("127.0.0.1", self.port))
        connection.sendall(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        return connection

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
