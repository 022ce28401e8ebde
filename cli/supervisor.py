"""`reins serve`: keeps an API process and a worker running."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from core.common.errors import SetupError
from core.common.logs import log
from core.common.settings import Settings
from reins import Client, Error

STOP_SECONDS = 12
RESTART_SECONDS = 1

WELCOME = """
Reins is running at {url}

  Dashboard  {link}
  API docs   {url}/docs

Train an agent from another terminal:

  curl {url}/v1/jobs -H "Authorization: Bearer $({token_command})" \\
    -d '{{"algorithm": "udrl", "env": "CartPole-v1"}}'

Ctrl-C stops it.
"""


def stop_with_supervisor() -> None:
    """In a part: stop when the supervisor's end of standard input closes, however it died."""
    lifeline = os.dup(0)

    def wait() -> None:
        os.read(lifeline, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, name="lifeline", daemon=True).start()


class Part:
    def __init__(self, *arguments: str, shares: tuple[int, ...] = ()) -> None:
        self.name = arguments[0]
        self._command = [sys.executable, "-m", "cli", *arguments, "--supervised"]
        self._shares = shares
        self.start()

    def start(self) -> None:
        # In a session of its own, so that Ctrl-C reaches it once, through the supervisor.
        self.process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, pass_fds=self._shares, start_new_session=True
        )

    def clear_away(self, patience: float = 0) -> None:
        """Wait for it to stop, then kill whatever is left of it and its children."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _token_command(settings: Settings) -> str:
    if settings.given_token:
        return "printenv REINS_TOKEN"
    script = str(Path(sys.executable).with_name("reins"))
    command = "reins token" if shutil.which("reins") == script else f"{shlex.quote(script)} token"
    if os.environ.get("REINS_DATA_DIR"):
        return f"REINS_DATA_DIR={shlex.quote(str(settings.data_dir))} {command}"
    return command


def _welcome(settings: Settings, url: str) -> bool:
    try:
        link = Client(url, settings.token(), timeout=0.5, patience=0).dashboard_link()
    except Error:
        return False
    print(WELCOME.format(url=url, link=link, token_command=_token_command(settings)), flush=True)
    return True


def supervise(settings: Settings, listener: socket.socket, slots: int) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # nohup
            signal.signal(number, lambda *_: stop.set())
    settings.token()
    url = _url(listener)
    settings.data_file("url").write_text(f"{url}\n")  # for client commands to find
    # The socket stays open here, so requests wait, and are not refused, while the API restarts.
    fd = listener.fileno()
    parts = [
        Part("api", "--listener", str(fd), shares=(fd,)),
        Part("worker", "--workers", str(slots)),
    ]
    welcomed = False
    try:
        while not stop.wait(RESTART_SECONDS if welcomed else 0.01):
            for part in parts:
                if part.process.poll() is None:
                    continue
                if not welcomed:
                    raise SetupError(f"the {part.name} could not start")
                log.warning(
                    "the %s ended (%d); starting it again", part.name, part.process.returncode
                )
                part.clear_away()
                part.start()
            welcomed = welcomed or _welcome(settings, url)
    finally:
        listener.close()
        (settings.data_dir / "url").unlink(missing_ok=True)
        for part in parts:
            part.process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for part in parts:
            part.clear_away(max(0, deadline - time.monotonic()))
