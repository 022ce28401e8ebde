"""Lanes spread over several processes. This file is also their program."""

import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import gymnasium as gym

from core.common.errors import ProcessLostError, ReinsError
from core.common.pulse import pulse
from core.data.simulators import Setup, Simulators
from core.envs.catalogue import registered

HEARTBEAT_SECONDS = 0.2
CLOSING_SECONDS = 5
STOP_SIGNAL = signal.SIGUSR2


def _registration(env: str) -> bytes | None:
    """For an environment that a script registered itself, of which a new process knows nothing."""
    with suppress(Exception):  # one from REINS_ENV_MODULES has no need of it
        return cloudpickle.dumps(registered()[env])
    return None


class Child:
    """A process with `Simulators` of its own. A fork would copy a simulator's state."""

    def __init__(self, setup: Setup) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-Pm", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )
        self.send((setup, sys.path, _registration(setup.task.env)))

    def send(self, message: Any) -> None:
        with suppress(OSError):  # `receive` reports the loss
            self._pipe.send(message)

    def receive(self) -> list[Any]:
        try:
            while (reply := self._pipe.recv()) is None:
                pulse.beats += 1
        except EOFError, OSError:
            raise ProcessLostError("a process that stepped its environments died") from None
        if isinstance(reply, ReinsError):
            raise reply
        return reply

    def hang_up(self) -> None:
        """It closes its environments, without finishing any step that it is in."""
        self._process.send_signal(STOP_SIGNAL)
        self._pipe.close()

    def wait(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_SECONDS)
        pulse.beats += 1
        self._process.kill()
        self._process.communicate()


class Processes(Simulators):
    """Keeps every `cores`-th lane in this process, or none if each instance has to be alone.

    Which process has a lane changes nothing.
    """

    def __init__(self, setup: Setup, cores: int) -> None:
        super().__init__(setup)
        self._cores = cores
        self._children: dict[int, Child] = {}

    def run(self, method: str, lanes: Sequence[int], arguments: Sequence[Any]) -> list[Any]:
        shares: dict[int, list[int]] = {}
        for place, lane in enumerate(lanes):
            core = lane + 1 if self.setup.habits.alone else lane % self._cores
            shares.setdefault(core, []).append(place)
        calls = {
            core: (method, [lanes[i] for i in share], [arguments[i] for i in share])
            for core, share in sorted(shares.items())
        }
        for core in filter(None, calls):
            if core not in self._children:
                self._children[core] = Child(self.setup)
            self._children[core].send(calls[core])
        replies: dict[int, Any] = {}
        errors = []
        for core, call in calls.items():
            try:
                found = self._children[core].receive() if core else super().run(*call)
                replies.update(zip(shares[core], found, strict=True))
            except ReinsError as error:  # raised last, so that no reply is left for the next call
                errors.append(error)
        if errors:
            raise errors[0]
        return [replies[place] for place in range(len(lanes))]

    def close(self) -> None:
        for child in self._children.values():
            child.hang_up()
        try:
            super().close()
        finally:
            while self._children:
                self._children.popitem()[1].wait()


def _serve(pipe: Connection, simulators: Simulators) -> None:
    while True:
        method, lanes, arguments = pipe.recv()
        replies, told = [], time.monotonic()
        try:
            for lane, argument in zip(lanes, arguments, strict=True):
                replies += simulators.run(method, [lane], [argument])
                if time.monotonic() - told > HEARTBEAT_SECONDS:
                    pipe.send(None)
                    told = time.monotonic()
        except ReinsError as error:
            error.add_note(traceback.format_exc())  # for the log: a traceback cannot be sent
            pipe.send(error)
        else:
            pipe.send(replies)


def _end_with_parent() -> None:
    """Standard input closes however the parent dies, and an environment may never return."""
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, STOP_SIGNAL)
    time.sleep(CLOSING_SECONDS)
    os._exit(1)


def _stop(*_: object) -> None:
    signal.signal(STOP_SIGNAL, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    signal.signal(STOP_SIGNAL, _stop)
    # A signal to the whole group is the parent's to act on: it has a checkpoint to write first.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with Connection(int(sys.argv[1])) as pipe, suppress(EOFError, OSError, KeyboardInterrupt):
        setup, sys.path, registration = pipe.recv()
        if registration and setup.task.env not in registered():
            gym.registry[setup.task.env] = cloudpickle.loads(registration)
            registered.cache_clear()
        simulators = Simulators(setup)
        try:
            _serve(pipe, simulators)
        finally:
            signal.signal(STOP_SIGNAL, signal.SIG_IGN)
            simulators.close()


if __name__ == "__main__":
    main()
