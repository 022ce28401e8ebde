from contextlib import suppress
from typing import Any

import anyio
from fastapi import APIRouter, Request

from api.bodies import StrictRoute
from api.schemas import After, Limit, Page, Reply
from api.service import Service, ServiceDep
from core.common.errors import EnvError, InvalidError, LimitError
from core.envs.catalogue import Task, find
from core.envs.options import options_model

router = APIRouter(prefix="/envs", tags=["environments"], route_class=StrictRoute)

BUILD_SECONDS = 10


class Env(Reply):
    id: str
    observation_space: dict[str, Any] | None = None
    """With default settings. Null where the environment has a setting with no default,
    or crashes or is very slow when it is built."""
    action_space: dict[str, Any] | None = None
    step_limit: int | None = None
    """As registered. With none, episodes last until the environment ends them."""
    reward_threshold: float | None = None
    env_kwargs: dict[str, Any]
    """The JSON Schema of each accepted setting."""


Envs = Page[Env]


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """Each setting's schema is given alone, so it cannot refer to others."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    named = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    return {k: _inlined(v, definitions) for k, v in (named | schema).items() if k != "$ref"}


def _describe(name: str, build: bool) -> Env:
    schema = options_model(find(name)).model_json_schema()
    shape = vars(Task(name).shape()) if build and not schema.get("required") else {}
    spaces = {"observation_space": shape.get("observations"), "action_space": shape.get("actions")}
    settings = _inlined(schema["properties"], schema.get("$defs", {}))
    return Env(id=name, env_kwargs=settings, **shape, **spaces)


async def _try(service: Service, client: Request, name: str) -> Env | None:
    """Registered does not mean usable."""
    with suppress(InvalidError):
        for build in (True, False):
            with suppress(EnvError, LimitError):
                return await service.pool.run(
                    client.receive, "the catalogue", _describe, name, build, seconds=BUILD_SECONDS
                )
    return None


TRIED: dict[str, Env | None] = {}
TRYING = anyio.Lock()


@router.get("")
async def list_envs(
    service: ServiceDep, client: Request, limit: Limit = 1000, after: After = None
) -> Envs:
    """The environments that this installation runs."""
    async with TRYING:
        for name in service.envs:
            if name not in TRIED:
                TRIED[name] = await _try(service, client, name)
    usable, end = list(filter(None, TRIED.values())), (after or 0) + limit
    return Page(items=usable[after:end], next=end if end < len(usable) else None)
