"""What a job's process and its keeper tell each other."""

import signal
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from core.common.pulse import pulse

TICK_SECONDS = 0.2


@dataclass(frozen=True)
class Orders:
    finish: bool = False
    hand_back: bool = False
    lost: bool = False
    """The job was cancelled, or given to another worker."""


@dataclass(frozen=True)
class Report:
    beats: int
    where: str


class Link:
    """The job's end, which talks from a second thread."""

    def __init__(self, pipe: Connection, orders: Orders) -> None:
        self.orders, self.terminated = orders, False
        self.storing = False
        """A wait for the database is no hang, however long."""
        self._pipe, self._job_thread = pipe, threading.get_ident()
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "terminated", True))

    def open(self) -> None:
        self._take_orders()
        self._pipe.send(Report(pulse.beats, "at its start"))
        threading.Thread(target=self._talk, name="link", daemon=True).start()

    def _take_orders(self, seconds: float = 0) -> None:
        if self._pipe.poll(seconds):
            self.orders = self._pipe.recv()

    def _talk(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._take_orders(TICK_SECONDS)
                pulse.beats += self.storing
                self._pipe.send(Report(pulse.beats, self._where()))

    def _where(self) -> str:
        frame = sys._current_frames()[self._job_thread]
        code = frame.f_code
        return f"in {code.co_name} ({Path(code.co_filename).name}, line {frame.f_lineno})"
