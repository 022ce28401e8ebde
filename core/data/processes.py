"""Lanes spread over several processes, for `--cores-per-job`. This file is also their program."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from core.common.errors import ProcessLostError, ReinsError
from core.data.simulators import Setup, Simulators
from core.envs.limit import pulse

HEARTBEAT_SECONDS = 0.2
CLOSING_SECONDS = 1


class Child:
    """A process with `Simulators` of its own. Celery's slots cannot use `multiprocessing`'s."""

    def __init__(self, setup: Setup) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-Pm", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
            )
        self.send(setup)

    def send(self, message: Any) -> None:
        with suppress(OSError):  # `receive` reports the loss
            self._pipe.send(message)

    def receive(self) -> list[Any]:
        try:
            while (reply := self._pipe.recv()) is None:
                pulse.beats += 1
        except (EOFError, OSError):
            raise ProcessLostError("a process that stepped its environments died") from None
        if isinstance(reply, ReinsError):
            raise reply
        return reply

    def close(self) -> None:
        self._pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSING_SECONDS)
        self._process.kill()
        self._process.communicate()


class Processes(Simulators):
    """Keeps every `cores`-th lane in this process. Which process has a lane changes nothing."""

    def __init__(self, setup: Setup, cores: int) -> None:
        super().__init__(setup)
        self._cores = cores
        self._children: dict[int, Child] = {}

    def run(self, method: str, lanes: Sequence[int], arguments: Sequence[Any]) -> list[Any]:
        shares: dict[int, list[int]] = {}
        for place, lane in enumerate(lanes):
            shares.setdefault(lane % self._cores, []).append(place)
        calls = {
            core: (method, [lanes[i] for i in share], [arguments[i] for i in share])
            for core, share in sorted(shares.items())
        }
        for core in filter(None, calls):
            if core not in self._children:
                self._children[core] = Child(self.setup)
            self._children[core].send(calls[core])
        replies: dict[int, Any] = {}
        for core, call in calls.items():
            found = self._children[core].receive() if core else super().run(*call)
            replies.update(zip(shares[core], found, strict=True))
        return [replies[place] for place in range(len(lanes))]

    def close(self) -> None:
        while self._children:
            self._children.popitem()[1].close()
        super().close()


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
            pipe.send(error)
        else:
            pipe.send(replies)


def _end_with_parent() -> None:
    """Standard input closes however the parent dies, and an environment may never return."""
    os.read(0, 1)
    time.sleep(CLOSING_SECONDS)
    os._exit(1)


def main() -> None:
    # A signal to the whole group is the parent's to act on: it has a checkpoint to write first.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with Connection(int(sys.argv[1])) as pipe, suppress(EOFError, OSError):
        simulators = Simulators(pipe.recv())
        try:
            _serve(pipe, simulators)
        finally:
            simulators.close()


if __name__ == "__main__":
    main()
