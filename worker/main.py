"""The worker's main process: Celery, with the sweeper beside it."""

import gc
import sys
import threading
import warnings
from typing import Any

from celery import signals

from core.broker.doorbell import TASK, Doorbell, make_celery
from core.common.logs import configure_logging, log
from core.common.settings import Settings
from core.envs.catalogue import registered
from core.forks.server import ForkServer
from core.store.database import Database
from core.store.schema import migrate
from worker.slot import drain
from worker.sweeper import sweep_for_ever

WAKE_SECONDS = 0.05


def run_worker(settings: Settings, slots: int) -> None:
    forks = ForkServer("worker.preload")
    registered()  # a bad REINS_ENV_MODULES should stop the start, not each job
    db, celery, stopping = Database(settings), make_celery(settings), threading.Event()
    migrate(db)
    celery.conf.update(
        worker_pool="threads", worker_concurrency=slots, worker_redirect_stdouts=False
    )
    celery.set_default()
    # The danger in running as root comes with pickled messages, which are refused here.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")

    @celery.task(name=TASK)
    def work() -> None:
        drain(db, forks, settings, stopping)

    def start_sweeper(**_: Any) -> None:
        arguments = db, Doorbell(celery), settings.data_file("heartbeat"), settings.lease_seconds
        threading.Thread(target=sweep_for_ever, args=arguments, name="sweeper", daemon=True).start()
        log.info("worker started with %d job slots", slots)

    signals.setup_logging.connect(lambda **_: configure_logging(), weak=False)
    signals.worker_ready.connect(start_sweeper, weak=False)
    # Celery would wait for whole jobs. Have them checkpointed and handed back.
    signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
    worker = celery.Worker(
        quiet=True, without_mingle=True, without_gossip=True, without_heartbeat=True
    )
    # Its event loop would otherwise sleep for a second after a slot became free.
    worker.timer.call_repeatedly(WAKE_SECONDS, lambda: None)
    gc.freeze()
    gc.enable()
    try:
        worker.start()
    finally:
        stopping.set()
    sys.exit(worker.exitcode)
