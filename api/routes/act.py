"""`/act`, which clients call at every step of their episodes."""

import codecs
import re
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter
from pydantic import Field, TypeAdapter, ValidationError, with_config
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send
from typing_extensions import TypedDict

from api import limits
from api.bodies import StrictRoute, read_body
from api.problems import describe
from api.service import Service, ServiceDep
from core.agents.queries import STRICT, Query, Reply, act
from core.common.errors import ReinsError
from core.store.database import UNAVAILABLE

router = APIRouter(prefix="/agents/{id}/act", tags=["agents"], route_class=StrictRoute)

INLINE_ITEMS = 64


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
    agent, queries = await service.agents.get(id), batch["items"]
    if len(queries) > INLINE_ITEMS:
        return {"items": await to_thread.run_sync(act, agent, queries, True)}
    return {"items": act(agent, queries, batched=True) if queries else []}


class Shortcut:
    """Calls the two routes above directly: FastAPI's way to them costs more than they do."""

    PATH = re.compile(r"/v1/agents/([^/\0]+)/act(/batch)?")

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app = app
        self._service = service
        self._routes: dict[str | None, tuple[Any, Any]] = {
            None: (router.routes[0], TypeAdapter(Query).validator),
            "/batch": (router.routes[1], TypeAdapter(Batch).validator),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        plain_post = scope.get("method") == "POST" and not scope["query_string"]
        if not (match := plain_post and self.PATH.fullmatch(scope["path"])):
            return await self.app(scope, receive, send)
        route, validator = self._routes[match[2]]
        scope["route"] = route
        try:
            body = await read_body(receive, limits.BODY_BYTES)
            request = validator.validate_json(body.removeprefix(codecs.BOM_UTF8))
            reply = to_json(await route.endpoint(match[1], request, self._service))
        except (ReinsError, ValidationError, *UNAVAILABLE) as error:
            return await describe(error)(scope, receive, send)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(reply))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": reply})
