"""A slot: one of the worker's threads, which runs one job at a time, each in a new process."""

import threading
from multiprocessing.connection import Connection

from core.common.errors import ProcessLostError
from core.common.logs import log
from core.common.settings import Settings
from core.forks.server import ForkServer
from core.store.claims import claim_next
from core.store.database import UNAVAILABLE, Database
from worker.keeper import Keeper


def drain(db: Database, forks: ForkServer, settings: Settings, stopping: threading.Event) -> None:
    """Run jobs until none is queued, or until told to stop."""
    try:
        while not stopping.is_set():
            # The process first, so that no lease runs out while the fork server starts.
            with forks.fork(_attempt, settings) as fork:
                if stopping.is_set() or not (claim := claim_next(db, settings.lease_seconds)):
                    return
                Keeper(claim, fork, settings, stopping).run()
            db.shrink()  # its checkpoint is gone
    except (ProcessLostError, *UNAVAILABLE) as error:
        log.warning("cannot take a job: %s", getattr(error, "orig", error))


def _attempt(pipe: Connection, settings: Settings) -> None:
    from worker.attempt import attempt  # here, so that the main process does without torch

    attempt(pipe, settings)
