"""`/act`, which clients call at every step of their episodes."""

import codecs
import re
from typing import Annotated, TypedDict

from fastapi import APIRouter
from pydantic import Field, TypeAdapter, ValidationError, with_config
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from api import limits
from api.agent_cache import recent_agent
from api.bodies import SMALL_BYTES, Reader, StrictRoute
from api.clients import single_file
from api.problems import describe
from api.service import Service, ServiceDep
from core.agents.agent import Agent
from core.agents.queries import STRICT, Query, Reply, act
from core.common.errors import LimitError, ReinsError
from core.store.database import UNAVAILABLE

router = APIRouter(prefix="/agents/{id}/act", tags=["agents"], route_class=StrictRoute)

INLINE_OBJECTS = 128
"""In a batch: each query is one, and so is its command."""
INLINE_QUERY_BYTES = 2**18
"""Enough for an image of 96 × 96."""


@with_config(STRICT)
class Batch(TypedDict):
    items: Annotated[list[Query], Field(max_length=limits.BATCH_ITEMS)]


class BatchReply(TypedDict):
    items: list[Reply]


@router.post("", name="act")
async def act_once(id: str, query: Query, service: ServiceDep) -> Reply:
    """One action. The server keeps no state: send each reply's `command` back with the reward."""
    return act(await service.agents.get(id), [query])[0]


@router.post("/batch")
async def act_batch(id: str, batch: Batch, service: ServiceDep) -> BatchReply:
    """Many actions in one forward pass, in the order asked."""
    return _act_on_batch(await service.agents.get(id), batch)


def _act_on_batch(agent: Agent, batch: Batch) -> BatchReply:
    queries, each = batch["items"], agent.actions.width
    if len(queries) * each > limits.BATCH_NUMBERS:
        raise LimitError(
            f"items: the replies would hold over the limit of {limits.BATCH_NUMBERS:,} numbers;"
            f" send this agent at most {limits.BATCH_NUMBERS // each:,} queries at once"
        )
    return {"items": act(agent, queries, batched=True) if queries else []}


PARSE_QUERY, PARSE_BATCH = (TypeAdapter(kind).validator.validate_json for kind in (Query, Batch))


def _answer(agent: Agent, body: bytes, batched: bool) -> bytes:
    body = body.removeprefix(codecs.BOM_UTF8)
    if batched:
        return to_json(_act_on_batch(agent, PARSE_BATCH(body)))
    return to_json(act(agent, [PARSE_QUERY(body)])[0])


def _answer_in_pool(agent_id: str, body: bytes, batched: bool) -> bytes:
    return _answer(recent_agent(agent_id), body, batched)


def _is_light(body: bytes, batched: bool) -> bool:
    if batched:
        return len(body) <= SMALL_BYTES and body.count(b"{") <= INLINE_OBJECTS
    return len(body) <= INLINE_QUERY_BYTES


class Shortcut:
    """Answers for the two routes above: FastAPI's way to them costs more than they do."""

    PATH = re.compile(r"/v1/agents/([^/\0]+)/act(/batch)?")

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app = app
        self._service = service
        self._reader = Reader(limits.BODY_BYTES, free=INLINE_QUERY_BYTES, turns=4)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        plain_post = scope.get("method") == "POST" and not scope["query_string"]
        if not (match := plain_post and self.PATH.fullmatch(scope["path"])):
            if scope.get("path", "").startswith("/v1"):  # health checks need not queue
                await single_file()
            return await self.app(scope, receive, send)
        id, batched = match[1], bool(match[2])
        scope["route"] = router.routes[batched]
        try:
            async with self._reader.read(receive) as body:
                agent = await self._service.agents.get(id)
                if _is_light(body, batched):
                    reply = _answer(agent, body, batched)
                else:
                    line, call = f"queries of {agent.task.env or 'logs'}", (id, body, batched)
                    reply = await self._service.pool.run(receive, line, _answer_in_pool, *call)
        except (ReinsError, ValidationError, *UNAVAILABLE) as error:
            return await describe(error)(scope, receive, send)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": reply})
