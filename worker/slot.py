"""A slot: one of the worker's child processes, which runs one job at a time."""

import os
import signal
from functools import cache
from typing import Any

from celery import shared_task, signals

from core.broker.doorbell import TASK
from core.common.logs import log
from core.common.settings import Settings
from core.envs.catalogue import registered
from core.store.claims import claim_next
from core.store.database import UNAVAILABLE, Database

STOP_SIGNAL = signal.SIGURG
"""One that Celery leaves alone, and that does no harm to a slot that is still starting."""


class Slot:
    def __init__(self) -> None:
        self.settings = Settings.load()
        self.db = Database(self.settings)
        self.signalled: set[int] = set()
        signal.signal(STOP_SIGNAL, self._note)

    def _note(self, number: int, _: Any) -> None:
        self.signalled.add(number)

    def drain(self) -> None:
        """Run jobs until none is queued, or until told to stop."""
        from worker.attempt import Attempt

        # Celery's own handler would raise SystemExit in the middle of a step.
        celery_handler = signal.signal(signal.SIGTERM, self._note)
        try:
            while not self.signalled and (
                claim := claim_next(self.db, self.settings.lease_seconds)
            ):
                Attempt(claim, self.settings, lambda: bool(self.signalled)).run()
        except UNAVAILABLE as error:
            log.warning("cannot claim a job: %s", getattr(error, "orig", error))
        finally:
            signal.signal(signal.SIGTERM, celery_handler)
            self.signalled.discard(signal.SIGTERM)


@cache
def this_slot() -> Slot:
    return Slot()


@signals.worker_process_init.connect
def _start(**_: Any) -> None:
    os.nice(5)  # where they share cores, queries come before training
    slot = this_slot()
    from core.algorithms import ALGORITHMS  # here, so that the main process does without torch

    registered()
    for algorithm in ALGORITHMS.values():
        if not slot.signalled:
            algorithm.warm_up()


@shared_task(name=TASK)
def work() -> None:
    this_slot().drain()
