"""A process from the fork server, as the one who asked for it sees it."""

import os
import signal
import socket
import struct
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Self

import psutil

from core.common.errors import ProcessLostError

INTERRUPT_SIGNAL = signal.SIGUSR2
MESSAGE_SECONDS = 10
"""A process that stops for so long in the middle of a message is lost."""
FAMILY_SECONDS = 2
"""Finding a process's children means reading every process on the machine."""


class Interrupted(BaseException):
    """Raised in a fork's main thread, wherever it is, so that it closes its environments."""


def kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


class Fork:
    """It leads a process group, so that all that it starts ends with it."""

    def __init__(self, pid: int, pipe: Connection, life: Connection) -> None:
        self.pid, self._pipe, self._life = pid, pipe, life
        self._code: int | None = None
        self._family = [pid]
        self._counted, self._shared = time.monotonic(), 0
        with socket.socket(fileno=os.dup(pipe.fileno())) as ours:
            for limit in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                ours.setsockopt(socket.SOL_SOCKET, limit, struct.pack("ll", MESSAGE_SECONDS, 0))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_within(0)

    @property
    def ended(self) -> bool:
        return self._life.closed or self._life.poll()

    @property
    def frozen(self) -> bool:
        with suppress(psutil.Error):
            return psutil.Process(self.pid).status() == psutil.STATUS_STOPPED
        return False

    def send(self, message: Any) -> None:
        with suppress(OSError):  # `receive` reports the loss
            self._pipe.send(message)

    def receive(self, seconds: float) -> Any:
        """The next message, or None. Raises ProcessLostError once the process has ended."""
        if not wait([self._pipe, self._life], seconds):
            return None
        with suppress(EOFError, OSError):
            if self._pipe.poll():
                return self._pipe.recv()
        self._end_within(1)
        if self._code is None:
            raise ProcessLostError("was lost")
        if self._code < 0:
            raise ProcessLostError(f"died of signal {-self._code}, {signal.strsignal(-self._code)}")
        raise ProcessLostError(f"exited with code {self._code}")

    def holds_over(self, megabytes: int) -> bool:
        """Whether it and its children hold more memory than this, beyond what they share."""
        if time.monotonic() - self._counted > FAMILY_SECONDS:
            self._counted, self._shared = time.monotonic(), 0
            with suppress(psutil.Error):
                children = psutil.Process(self.pid).children(recursive=True)
                self._family = [self.pid, *(child.pid for child in children)]
        resident, limit = self._total(lambda each: each.memory_info().rss), megabytes * 2**20
        if resident - self._shared > limit:  # finding what they share takes many milliseconds
            self._shared = resident - self._total(lambda each: each.memory_full_info().uss)
        return resident - self._shared > limit

    def _total(self, measure: Callable[[psutil.Process], int]) -> int:
        total = 0
        for pid in self._family:
            with suppress(psutil.Error):  # it has ended
                total += measure(psutil.Process(pid))
        return total

    def interrupt(self) -> None:
        if not self.ended:
            with suppress(ProcessLookupError):
                os.kill(self.pid, INTERRUPT_SIGNAL)

    def stop(self, closing_seconds: float = 0) -> None:
        """Interrupt it, and kill it once it has had so long to close its environments."""
        self.interrupt()
        self._end_within(0 if self.frozen else closing_seconds)

    def _end_within(self, seconds: float) -> None:
        if self._life.closed:
            return
        with self._pipe, self._life:
            with suppress(EOFError, OSError):
                if self._life.poll(seconds):
                    self._code = self._life.recv()
            if self._code is None:
                kill_group(self.pid)
