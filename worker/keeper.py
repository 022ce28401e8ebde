"""Watches over a job's process from outside, where no hang, crash or leak can reach."""

import threading
import time
from contextlib import suppress

from core.common.errors import ProcessLostError
from core.common.logs import log
from core.common.settings import Settings
from core.forks.fork import Fork
from core.store.claims import Claim, ClaimLostError
from core.store.database import UNAVAILABLE
from worker.link import TICK_SECONDS, Orders, Report

START_SECONDS = 300
"""For importing users' modules, and for compiling at an installation's first job."""
LOST_GRACE_SECONDS = 1.5
STOP_GRACE_SECONDS = 7
CLOSING_SECONDS = 4


class Keeper:
    """Renews the lease, passes orders on, and ends the process if the job cannot go on in it."""

    def __init__(
        self, claim: Claim, fork: Fork, settings: Settings, stopping: threading.Event
    ) -> None:
        self._claim, self._fork, self._settings, self._stopping = claim, fork, settings, stopping
        self._orders = Orders(finish=claim.job.finishing)
        self._report: Report | None = None
        self._renewed = self._moved = self._undisturbed = time.monotonic()

    def run(self) -> None:
        job = self._claim.job
        log.info("job=%s attempt %d in process %d", job.id, job.attempt, self._fork.pid)
        self._fork.send((job, self._orders))
        # Where the database does not answer, the lease's end queues the job again.
        with suppress(ClaimLostError, *UNAVAILABLE):
            try:
                while self._watch():
                    self._pass_orders()
            except ProcessLostError as error:
                self._give_up("worker_lost", f"its process {error}; the worker's log may say why")
        self._fork.stop(CLOSING_SECONDS)

    def _watch(self) -> bool:
        """Whether the job may go on."""
        self._listen()
        fork, settings, now = self._fork, self._settings, time.monotonic()
        patience = settings.stall_seconds if self._report else START_SECONDS
        grace = LOST_GRACE_SECONDS if self._orders.lost else STOP_GRACE_SECONDS
        if not (self._orders.lost or self._orders.hand_back):
            self._undisturbed = now
        if fork.holds_over(settings.max_job_memory_mb):
            fork.interrupt()
            message = (
                f"it took over the limit of {settings.max_job_memory_mb} MB of memory"
                " (REINS_MAX_JOB_MEMORY_MB); make the job smaller, or look for a leak"
            )
            log.warning("job=%s failed: %s", self._claim.job.id, message)
            self._claim.fail("out_of_memory", message)
            fork.stop(LOST_GRACE_SECONDS)
        elif now - self._moved > settings.lease_seconds and fork.frozen:
            fork.stop()  # first, since it may hold a lock in the database
            self._give_up("worker_lost", "its process was frozen")
        elif now - self._moved > patience:
            where = self._report.where if self._report else "before it began"
            self._give_up("hung", f"it hung for {patience:g} s (REINS_STALL_SECONDS) {where}")
        elif now - self._undisturbed > grace:
            log.warning("job=%s did not end its step when asked to", self._claim.job.id)
            self._claim.hand_back()
        else:
            return True
        return False

    def _listen(self) -> None:
        seconds = 2 * TICK_SECONDS
        while report := self._fork.receive(seconds):
            if not self._report or report.beats != self._report.beats:
                self._moved = time.monotonic()
            self._report, seconds = report, 0

    def _pass_orders(self) -> None:
        finish, lost = self._orders.finish, self._orders.lost
        try:
            if time.monotonic() - self._renewed > self._claim.lease_seconds / 4:
                self._claim.renew()
                self._renewed = time.monotonic()
            finish = self._claim.check()
        except ClaimLostError:
            lost = True
        except UNAVAILABLE:
            pass  # the job's own process reports it
        if (orders := Orders(finish, self._stopping.is_set(), lost)) != self._orders:
            self._orders = orders
            self._fork.send(orders)

    def _give_up(self, code: str, cause: str) -> None:
        self._claim.check()  # a process that is done with its job just ends
        log.warning("job=%s lost an attempt: %s", self._claim.job.id, cause)
        self._claim.give_up(code, cause)
