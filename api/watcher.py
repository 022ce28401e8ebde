"""Wakes long polls and event streams. One query serves all who wait, and they hold no thread."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from typing import Any

from anyio import to_thread

from core.store import jobs
from core.store.database import UNAVAILABLE, Database, Record

POLL_SECONDS = 0.04


class Watcher:
    def __init__(self, db: Database) -> None:
        self.closed = False
        self._db = db
        # For each job, its waiters and the part of its mark that each last saw.
        self._waiting: dict[str, dict[asyncio.Event, tuple[Any, ...]]] = defaultdict(dict)
        self._poller: asyncio.Task | None = None

    async def news(self, job: Record, seconds: float, status_only: bool = False) -> None:
        """Return when the job is no longer as this row has it, or after `seconds`."""
        woken = asyncio.Event()
        seen = (job.status,) if status_only else (job.status, job.last_seq, job.progress)
        self._waiting[job.id][woken] = seen
        if not self._poller or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(woken.wait(), seconds)
        finally:
            del self._waiting[job.id][woken]
            if not self._waiting[job.id]:
                del self._waiting[job.id]

    def close(self) -> None:
        """Have everyone answer now, since open requests would hold up a shutdown."""
        self.closed = True

    async def _poll(self) -> None:
        while self._waiting:
            ids = list(self._waiting)
            try:
                marks = {} if self.closed else await to_thread.run_sync(jobs.marks, self._db, ids)
            except UNAVAILABLE:
                await asyncio.sleep(0.5)
                continue
            for job_id in ids:
                for woken, seen in self._waiting.get(job_id, {}).items():
                    if marks.get(job_id, ())[: len(seen)] != seen:
                        woken.set()
            await asyncio.sleep(POLL_SECONDS)
