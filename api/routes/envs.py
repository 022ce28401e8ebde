from contextlib import suppress
from functools import cache
from typing import Any

from fastapi import APIRouter

from api.bodies import StrictRoute
from api.schemas import After, Limit, Page, Reply
from core.common.errors import InvalidError
from core.envs.catalogue import Task, registered
from core.envs.options import options_model

router = APIRouter(prefix="/envs", tags=["environments"], route_class=StrictRoute)


class Env(Reply):
    id: str
    observation_space: dict[str, Any] | None = None
    """With default settings. Null where the environment has a setting with no default."""
    action_space: dict[str, Any] | None = None
    step_limit: int | None = None
    """As registered. With none, episodes last until the environment ends them."""
    reward_threshold: float | None = None
    env_kwargs: dict[str, Any]
    """The JSON Schema of each accepted setting."""


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """Each setting's schema is given alone, so it cannot refer to others."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    named = definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    return {k: _inlined(v, definitions) for k, v in (named | schema).items() if k != "$ref"}


@cache
def catalogue() -> list[Env]:
    """Registered does not mean usable, so each is tried."""
    found = []
    for name in sorted(registered(), key=str.lower):
        with suppress(InvalidError):
            schema = options_model(name).model_json_schema()
            shape = {} if schema.get("required") else vars(Task(name).shape())
            spaces = {
                "observation_space": shape.get("observations"),
                "action_space": shape.get("actions"),
            }
            settings = _inlined(schema["properties"], schema.get("$defs", {}))
            found.append(Env(id=name, env_kwargs=settings, **shape, **spaces))
    return found


@router.get("")
def list_envs(limit: Limit = 1000, after: After = None) -> Page[Env]:
    """The environments that this installation runs."""
    end = (after or 0) + limit
    return Page(items=catalogue()[after:end], next=end if end < len(catalogue()) else None)
