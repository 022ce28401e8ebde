"""Watches over a running job from a second thread."""

import faulthandler
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from core.common.logs import log
from core.common.pulse import pulse
from core.store.claims import Claim, ClaimLostError
from core.store.database import UNAVAILABLE

TICK_SECONDS = 0.2
LOST_GRACE_SECONDS = 1.5
STOP_GRACE_SECONDS = 7
CLOSING_SECONDS = 4
INTERRUPT_SIGNAL = signal.SIGUSR2


class Interrupted(BaseException):
    """Raised in the job's thread, wherever it is, so that it closes its environments."""


def _interrupt(*_: object) -> NoReturn:
    raise Interrupted


class Keeper:
    """Renews the lease and notices a cancel. If the trainer will not return, ends the process."""

    def __init__(self, claim: Claim, stall_seconds: float, stopping: Callable[[], bool]) -> None:
        self.lost = False
        self.finishing: bool = claim.job.finishing
        self._claim = claim
        self._stall_seconds = stall_seconds
        self._stopping = stopping
        self._job_thread = threading.get_ident()
        self._finished = threading.Event()

    @contextmanager
    def watching(self) -> Iterator[None]:
        thread = threading.Thread(target=self._watch, name="keeper", daemon=True)
        signal.signal(INTERRUPT_SIGNAL, _interrupt)
        thread.start()
        try:
            with suppress(Interrupted):
                yield
        finally:
            self._finished.set()
            thread.join()
            faulthandler.cancel_dump_traceback_later()

    def _watch(self) -> None:
        renewed = moved = undisturbed = time.monotonic()
        beats = pulse.beats
        while True:
            # Native code that hangs holding the GIL stops this thread too, but not this timer.
            faulthandler.dump_traceback_later(self._stall_seconds + 20, exit=True, file=2)
            if self._finished.wait(TICK_SECONDS):
                return
            now = time.monotonic()
            if pulse.beats != beats:
                beats, moved = pulse.beats, now
            elif now - moved > self._stall_seconds:
                cause = (
                    f"it hung for {self._stall_seconds:g} s (REINS_STALL_SECONDS) {self._where()}"
                )
                self._abandon(cause, self._claim.give_up, "hung", cause)
            if not (self.lost or self._stopping()):
                undisturbed = now
            elif now - undisturbed > (LOST_GRACE_SECONDS if self.lost else STOP_GRACE_SECONDS):
                self._abandon("its step did not end when asked to", self._claim.hand_back)
            try:
                if now - renewed > self._claim.lease_seconds / 4:
                    self._claim.renew()
                    renewed = now
                self.finishing = self._claim.check()
            except ClaimLostError:
                self.lost = True
            except UNAVAILABLE:
                pass  # the job's own thread reports it

    def _where(self) -> str:
        frame = traceback.extract_stack(sys._current_frames()[self._job_thread])[-1]
        return f"in {frame.name} ({frame.filename.rpartition('/')[2]}, line {frame.lineno})"

    def _abandon(self, cause: str, release: Callable[..., None], *args: str) -> NoReturn:
        """Celery starts a new process in this one's place."""
        log.warning("job=%s ending its process: %s", self._claim.job.id, cause)
        with suppress(*UNAVAILABLE):
            release(*args)
        signal.pthread_kill(self._job_thread, INTERRUPT_SIGNAL)
        self._finished.wait(CLOSING_SECONDS)
        os._exit(1)
