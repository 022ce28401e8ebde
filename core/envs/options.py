"""Which `env_kwargs` an environment accepts."""

import inspect
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator
from pydantic import Field, create_model

from core.common.errors import InvalidError
from core.common.model import Folded, Model
from core.envs.lake.maps import Map

NUMBERS = (bool, int, float)

# Settings of Gymnasium's own that a signature alone does not make safe.
BOUNDED: dict[str, dict[str, Any]] = {
    "FrozenLakeEnv": {
        "desc": Map | None,
        "map_name": Annotated[Literal["4x4", "8x8"], Folded],
        "success_rate": Annotated[float, Field(ge=0, le=1)],
    },
    "LunarLander": {
        "gravity": Annotated[float, Field(gt=-12, lt=0)],
        "wind_power": Annotated[float, Field(ge=0, le=20)],
        "turbulence_power": Annotated[float, Field(ge=0, le=2)],
    },
}


def _plain(kind: Any) -> bool:
    """Numbers, flags, fixed choices and lists of them. Free text could name a file or a module."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _plain(parts[0])
    if origin in (Union, UnionType, list, tuple):
        return all(part in (NoneType, ...) or _plain(part) for part in parts)
    return origin is Literal or kind in NUMBERS


def _kind(parameter: inspect.Parameter) -> Any:
    if parameter.annotation is not parameter.empty and not isinstance(parameter.annotation, str):
        return parameter.annotation if _plain(parameter.annotation) else None
    return type(parameter.default) if type(parameter.default) in NUMBERS else None


@cache
def options_model(name: str) -> type[Model]:
    """The environment's own `Options` model, or else one of its constructor's plain settings."""
    spec = gym.registry[name]
    entry = spec.entry_point
    try:
        creator: Any = load_env_creator(entry) if isinstance(entry, str) else entry
    except Exception as error:
        raise InvalidError(f"env: {name} does not load: {type(error).__name__}: {error}") from error
    if isinstance(own := getattr(creator, "Options", None), type) and issubclass(own, Model):
        return own
    try:
        signature = inspect.signature(creator, eval_str=True)
    except NameError:  # a name that is imported for type checkers only
        signature = inspect.signature(creator)
    bounded = BOUNDED.get(creator.__name__, {}) if str(entry).startswith("gymnasium.") else {}
    fields: dict[str, Any] = {}
    for key, parameter in signature.parameters.items():
        kind = bounded.get(key) or _kind(parameter)
        if kind and key != "render_mode" and not key.startswith("_"):
            default = spec.kwargs.get(key, parameter.default)
            fields[key] = (kind, ... if default is parameter.empty else default)
    return create_model("Options", __base__=Model, **fields)
