"""Agents kept ready for queries."""

import time
from collections import OrderedDict
from dataclasses import dataclass

from anyio import to_thread

from api.limits import AGENT_CACHE_BYTES
from core.agents.agent import Agent
from core.algorithms import load_agent
from core.common.errors import NotFoundError
from core.store import agents
from core.store.database import Database

TRUST_SECONDS = 0.25
"""How long an agent that another process deleted can still answer here."""

OVERHEAD_BYTES = 200_000


@dataclass
class _Entry:
    agent: Agent
    size: int
    trusted_until: float


class AgentCache:
    """Drops the least recently used first."""

    def __init__(self, db: Database, max_bytes: int = AGENT_CACHE_BYTES) -> None:
        self._db = db
        self._max_bytes = max_bytes
        self._entries: OrderedDict[str, _Entry] = OrderedDict()

    def __len__(self) -> int:
        return len(self._entries)

    async def get(self, agent_id: str) -> Agent:
        entry = self._entries.get(agent_id)
        if entry and time.monotonic() < entry.trusted_until:
            return entry.agent
        try:
            entry = await to_thread.run_sync(self._confirm, agent_id, entry)
        except NotFoundError:
            self._entries.pop(agent_id, None)
            raise
        new = self._entries.pop(agent_id, None) is None
        self._entries[agent_id] = entry
        while (
            new and len(self) > 1 and sum(e.size for e in self._entries.values()) > self._max_bytes
        ):
            self._entries.popitem(last=False)
        return entry.agent

    def distrust(self) -> None:
        """After a deletion: look each agent up again before its next answer."""
        for entry in self._entries.values():
            entry.trusted_until = 0

    def _confirm(self, agent_id: str, entry: _Entry | None) -> _Entry:
        until = time.monotonic() + TRUST_SECONDS
        if entry:
            agents.get(self._db, agent_id, ["id"])
            return _Entry(entry.agent, entry.size, until)
        data = agents.get(self._db, agent_id, ["data"]).data
        return _Entry(load_agent(data), len(data) + OVERHEAD_BYTES, until)
