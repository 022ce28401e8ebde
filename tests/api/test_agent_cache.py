import anyio
import pytest

from api import agent_cache
from api.agent_cache import AgentCache
from core.common.errors import NotFoundError
from core.store import agents, claims, jobs


def test_the_cache_is_bounded_and_drops_what_another_process_deleted(db, reins, lake):
    agent_id = lake["result"]["teachers"][0]["agent_id"]
    data = reins.client.get(f"/v1/agents/{agent_id}/export?format=safetensors").content
    job_id = jobs.submit(db, jobs.NewJob(lake, []), jobs.Idempotency(), 1)
    stored = [agents.NewAgent(name, {}, data, None) for name in "abc"]
    claims.claim_next(db, 30).succeed([], {}, [], stored)
    cache = AgentCache(db, max_bytes=2 * (len(data) + agent_cache.OVERHEAD_BYTES))

    async def use():
        loaded = [await cache.get(name) for name in "abc"]
        assert len(cache) == 2
        assert await cache.get("c") is loaded[2]
        assert await cache.get("a") is not loaded[0]
        jobs.delete(db, job_id)
        await anyio.sleep(agent_cache.TRUST_SECONDS)
        with pytest.raises(NotFoundError):
            await cache.get("a")

    anyio.run(use)
