"""Agents kept ready for queries."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache

from anyio import CapacityLimiter, Lock, to_thread

from api.limits import AGENT_CACHE_BYTES
from core.agents.agent import Agent
from core.algorithms import load_agent
from core.common.errors import NotFoundError
from core.common.settings import Settings
from core.store import agents
from core.store.database import UNAVAILABLE, Database

TRUST_SECONDS = 0.25
"""How long an agent that another process deleted can still answer here."""

OVERHEAD_BYTES = 200_000


@contextmanager
def own_database() -> Iterator[Database]:
    """For the pool's processes, which keep no connection."""
    db = Database(Settings.load())
    try:
        yield db
    finally:
        db.engine.dispose()


def read_agent(agent_id: str) -> Agent:
    with own_database() as db:
        return load_agent(agents.data(db, agent_id))


recent_agent = lru_cache(2)(read_agent)
"""For one that the API has just seen to exist."""


@dataclass
class _Entry:
    agent: Agent
    size: int
    trusted_until: float = 0
    renewal: asyncio.Task | None = None


class AgentCache:
    """Drops the least recently used first."""

    def __init__(self, db: Database, max_bytes: int = AGENT_CACHE_BYTES) -> None:
        self._db = db
        self._max_bytes = max_bytes
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        # Threads of its own, so that queries never wait behind slower requests.
        self._threads = CapacityLimiter(8)
        self._loading = Lock()

    def __len__(self) -> int:
        return len(self._entries)

    async def get(self, agent_id: str) -> Agent:
        entry = self._entries.get(agent_id)
        if not entry or (left := entry.trusted_until - time.monotonic()) <= 0:
            return await self._look_up(agent_id)
        # Ahead of time, so that an agent in steady use never waits for the database.
        if left < TRUST_SECONDS / 2 and not entry.renewal:
            entry.renewal = asyncio.create_task(self._renew(agent_id, entry))
        return entry.agent

    async def _renew(self, agent_id: str, entry: _Entry) -> None:
        with suppress(NotFoundError, *UNAVAILABLE):  # a later query meets it
            await self._look_up(agent_id)
        entry.renewal = None

    async def _look_up(self, agent_id: str) -> Agent:
        until = time.monotonic() + TRUST_SECONDS
        try:
            await to_thread.run_sync(agents.require, self._db, agent_id, limiter=self._threads)
        except NotFoundError:
            self._entries.pop(agent_id, None)
            raise
        entry = self._entries.get(agent_id) or await self._add(agent_id)
        entry.trusted_until = until
        self._entries.move_to_end(agent_id)
        return entry.agent

    def distrust(self) -> None:
        """After a deletion: look each agent up again before its next answer."""
        for entry in self._entries.values():
            entry.trusted_until = 0

    async def _add(self, agent_id: str) -> _Entry:
        async with self._loading:  # one at a time, since loading takes several times its size
            if agent_id not in self._entries:
                entry = await to_thread.run_sync(self._load, agent_id, limiter=self._threads)
                room = self._max_bytes - entry.size
                while self._entries and sum(e.size for e in self._entries.values()) > room:
                    self._entries.popitem(last=False)
                self._entries[agent_id] = entry
            return self._entries[agent_id]

    def _load(self, agent_id: str) -> _Entry:
        data = agents.data(self._db, agent_id)
        return _Entry(load_agent(data), len(data) + OVERHEAD_BYTES)
