"""Makes up for whatever was lost: workers that went silent, and messages that never came."""

import time
from pathlib import Path
from typing import NoReturn

from core.broker.doorbell import Doorbell
from core.broker.embedded import free_slots
from core.common.logs import log
from core.store import claims, datasets, jobs
from core.store.database import Database

SWEEP_SECONDS = 0.5
UPLOAD_LEASES = 20
"""An upload that has stored nothing for so many leases has lost its API."""


def sweep_for_ever(db: Database, doorbell: Doorbell, heartbeat: Path, lease: float) -> NoReturn:
    failing = False
    while True:
        time.sleep(SWEEP_SECONDS)
        try:
            for job_id in claims.reclaim_expired(db):
                log.warning("job=%s lost its worker", job_id)
            if free_slots() > 0:
                doorbell.ring(min(free_slots(), jobs.backlog(db)["queued"][0]))
            datasets.drop_abandoned(db, UPLOAD_LEASES * lease)
            heartbeat.touch()  # for container health checks
            failing = False
        except Exception as error:  # without its sweeper a worker would look well and lose jobs
            if not failing:
                log.warning("the sweep failed: %s", getattr(error, "orig", error))
            failing = True
