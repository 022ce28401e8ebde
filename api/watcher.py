"""Wakes long polls and event streams. One query serves all who wait, and they hold no thread."""

import asyncio
import resource
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from anyio import to_thread

from api import limits
from api.problems import BusyError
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
        # Each holds a socket, and other requests need theirs.
        self._most = min(limits.WAITERS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2)
        self._waiters = 0

    def require_room(self) -> None:
        if self._waiters >= self._most:
            raise BusyError(
                f"the limit of {self._most} long polls and streams is reached; try again shortly"
            )

    @contextmanager
    def place(self) -> Iterator[None]:
        """Held for as long as a client waits."""
        self.require_room()
        self._waiters += 1
        try:
            yield
        finally:
            self._waiters -= 1

    async def outlast(self, active: Callable[[], Record | None], seconds: float) -> None:
        """Return when `active` finds no job to wait for, or after `seconds`."""
        deadline = time.monotonic() + seconds
        with self.place():
            while (left := deadline - time.monotonic()) > 0 and not self.closed:
                job = await to_thread.run_sync(active)
                if not job or job.status not in jobs.ACTIVE:
                    return
                await self.news(job, left, status_only=True)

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
