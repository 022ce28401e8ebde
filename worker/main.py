"""The worker's main process: Celery, with the sweeper beside it."""

import os
import sys
import threading
import time
import warnings
from contextlib import suppress
from functools import partial
from multiprocessing import resource_tracker
from typing import Any

import billiard
from billiard import semaphore_tracker
from celery import signals

from core.broker.doorbell import Doorbell, make_celery
from core.common.logs import configure_logging, log
from core.common.settings import Settings
from core.envs.catalogue import registered
from core.store.database import Database
from core.store.schema import migrate
from worker.slot import STOP_SIGNAL
from worker.sweeper import sweep_for_ever

signals.setup_logging.connect(lambda **_: configure_logging(), weak=False)


@signals.worker_shutting_down.connect
def _stop_slots(**_: Any) -> None:
    """Celery would wait for whole jobs. Have the slots checkpoint and hand them back."""

    def insist() -> None:
        while True:  # a slot that is starting misses the signal
            for slot in billiard.active_children():
                with suppress(ProcessLookupError):
                    os.kill(slot.pid, STOP_SIGNAL)
            time.sleep(0.1)

    threading.Thread(target=insist, name="stopper", daemon=True).start()


def _use_a_tracker_that_restarts() -> None:
    """If billiard's own helper process is killed, the worker dies when it next starts a slot."""
    semaphore_tracker.register = partial(resource_tracker.register, rtype="semaphore")
    semaphore_tracker.unregister = partial(resource_tracker.unregister, rtype="semaphore")
    semaphore_tracker.getfd = resource_tracker.getfd


def run_worker(settings: Settings, slots: int) -> None:
    registered()  # a bad REINS_ENV_MODULES should stop the start, not each job
    db = Database(settings)
    migrate(db)
    celery = make_celery(settings)
    celery.conf.update(
        imports=["worker.main"],
        worker_concurrency=slots,
        # A forked slot would inherit this process's threads' locks and its SQLite connections.
        worker_pool_start_method="spawn",
        # A slot that starts for the first time has code to compile.
        worker_proc_alive_timeout=300,
        worker_lost_wait=0.1,  # there is no result to wait for
        worker_redirect_stdouts=False,
    )
    celery.set_default()
    # The danger in running as root comes with pickled messages, which are refused here.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")

    def start_sweeper(**_: Any) -> None:
        arguments = (db, Doorbell(celery), settings.data_file("heartbeat"))
        threading.Thread(target=sweep_for_ever, args=arguments, name="sweeper", daemon=True).start()
        log.info("worker started with %d job slots", slots)

    signals.worker_ready.connect(start_sweeper, weak=False)
    _use_a_tracker_that_restarts()
    worker = celery.Worker(
        quiet=True, without_mingle=True, without_gossip=True, without_heartbeat=True
    )
    worker.start()
    sys.exit(worker.exitcode)
