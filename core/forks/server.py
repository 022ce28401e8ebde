"""The fork server, which imports torch and users' modules once for all its processes.

It has no threads or connections, so it is safe to fork, which the API and the worker are not.
This file is also its program.
"""

import faulthandler
import gc
import importlib
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import psutil

from core.common.errors import ProcessLostError, SetupError
from core.common.logs import configure_logging
from core.envs.catalogue import registered
from core.forks.fork import INTERRUPT_SIGNAL, Fork, Interrupted, kill_group

START_SECONDS = 120
NICENESS = 10
"""Where they share cores, `/act` comes first."""


class ForkServer:
    """Make it before anything else runs in a thread, and before any database is opened."""

    def __init__(self, preload: str, *private: socket.socket) -> None:
        """It also imports the module `preload`, and has no copy of the `private` sockets."""
        self._preload, self._lock = preload, threading.Lock()
        self._requests, theirs = socket.socketpair()
        sys.stdout.flush()
        # Forked this once, so that it shares what this process has imported.
        if not (pid := os.fork()):
            for inherited in (self._requests, *private):
                inherited.close()
            _exit_after(_serve, theirs, preload)
        theirs.close()
        self._process = psutil.Process(pid)

    def fork(self, function: Callable[..., None], *args: Any) -> Fork:
        """Call `function(pipe, *args)` in a new process."""
        with self._lock:
            if self._process.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED):
                self._replace()
            try:
                fork = self._request()
            except EOFError, OSError:
                self._replace()
                raise ProcessLostError("no process could be started") from None
        fork.send((function, args))
        return fork

    def _request(self) -> Fork:
        (pipe, their_pipe), (life, their_life) = Pipe(), Pipe()
        with their_pipe, their_life:
            socket.send_fds(self._requests, [b"."], [their_pipe.fileno(), their_life.fileno()])
        if not life.poll(START_SECONDS):
            raise TimeoutError
        return Fork(life.recv(), pipe, life)

    def _replace(self) -> None:
        self._process.kill()
        self._process.wait()
        self._requests.close()
        self._requests, theirs = socket.socketpair()
        with theirs:
            command = _command(theirs, self._preload)
            self._process = psutil.Popen(command, pass_fds=[theirs.fileno()])


def _command(requests: socket.socket, *arguments: str) -> list[str]:
    return [sys.executable, "-Pm", "core.forks.server", str(requests.fileno()), *arguments]


def _share_users_modules(requests: socket.socket, preload: str) -> None:
    """One that starts a thread or opens a connection is left for each fork to import."""
    process = psutil.Process()
    before = process.num_threads(), process.num_fds()
    with suppress(SetupError):  # the parent reports it
        registered()
    if (process.num_threads(), process.num_fds()) != before:
        requests.set_inheritable(True)
        os.execv(sys.executable, _command(requests, preload, "bare"))


def _exit_after(function: Callable[..., None], *args: Any) -> NoReturn:
    """Never return into the code of the process that this one was forked from."""
    code = 1
    try:
        with suppress(Interrupted):
            function(*args)
        code = 0
        sys.stdout.flush()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def _serve(requests: socket.socket, preload: str, bare: bool = False) -> None:
    """Fork for each request, and report on its `life` the process's id and then its exit code."""
    lives: dict[int, Connection] = {}

    def bury(*_: object) -> None:
        for pid in list(lives):
            with suppress(OSError):  # no one listens, or a nested call has buried it
                if (ended := os.waitpid(pid, os.WNOHANG))[0]:
                    kill_group(pid)  # whatever it left running
                    with lives.pop(pid) as life:
                        life.send(os.waitstatus_to_exitcode(ended[1]))

    # Stopping is for the parent to arrange: jobs have checkpoints to write first.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    gc.disable()
    importlib.import_module(preload)
    if not bare:
        _share_users_modules(requests, preload)
    gc.freeze()  # or each fork's collections would copy all of these pages
    gc.enable()
    sys.stdout.flush()
    os.setpgid(0, 0)  # so that it outlives a kill of its parent's group, and clears up
    signal.signal(signal.SIGCHLD, bury)
    while descriptors := socket.recv_fds(requests, 1, 2)[1]:
        pipe: Connection = Connection(descriptors[0])
        life: Connection = Connection(descriptors[1])
        if not (pid := os.fork()):
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            requests.close()
            for other in lives.values():
                other.close()
            _exit_after(_run, pipe, life)
        pipe.close()
        with suppress(OSError):
            os.setpgid(pid, pid)
            life.send(pid)
        lives[pid] = life
        bury()
    for pid in list(lives):  # the parent has ended
        kill_group(pid)


def _interrupt(*_: object) -> NoReturn:
    signal.signal(INTERRUPT_SIGNAL, signal.SIG_IGN)
    raise Interrupted


def _run(pipe: Connection, life: Connection) -> None:
    def end_with_parent() -> None:
        life.poll(None)
        kill_group(os.getpid())

    signal.signal(INTERRUPT_SIGNAL, _interrupt)
    for connection in (pipe, life):
        os.set_inheritable(connection.fileno(), False)
    os.nice(NICENESS)
    faulthandler.enable()
    threading.Thread(target=end_with_parent, name="lifeline", daemon=True).start()
    with suppress(EOFError, ConnectionError):  # the parent has hung up
        function, args = pipe.recv()
        function(pipe, *args)


if __name__ == "__main__":
    configure_logging()
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2], "bare" in sys.argv[3:])
