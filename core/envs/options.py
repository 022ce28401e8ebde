"""Which `env_kwargs` an environment accepts."""

import inspect
import math
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator
from pydantic import AfterValidator, ConfigDict, Field, create_model, model_validator

from core.common.errors import InvalidError
from core.common.model import Folded, Model, fold
from core.envs.blame import cause
from core.envs.lake.maps import Map

NUMBERS = (bool, int, float)
CONTAINERS = (dict, list, tuple, Mapping, Sequence)
KEY = re.compile(r"[\w -]{1,100}")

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


def free_text_refusal(env: str) -> str:
    return (
        "free text is refused, since it could name a file or a module. If all who have the token"
        f" may set it, start Reins with REINS_TRUSTED_ENVS={env}"
    )


def _trusted(env: str) -> bool:
    return fold(env) in map(fold, os.environ.get("REINS_TRUSTED_ENVS", "").split(","))


def _nested(env: str) -> Any:
    """Numbers, flags and nulls in any lists and objects. A trusted environment takes text too."""

    def check(value: Any) -> Any:
        if isinstance(value, dict | list):
            keys = value if isinstance(value, dict) else ()
            if not (_trusted(env) or all(map(KEY.fullmatch, keys))):
                raise ValueError(free_text_refusal(env))
            for part in value.values() if isinstance(value, dict) else value:
                check(part)
        elif isinstance(value, str) and not _trusted(env):
            raise ValueError(free_text_refusal(env))
        elif isinstance(value, float) and not math.isfinite(value):
            raise ValueError("its numbers must be finite")
        return value

    return Annotated[Any, AfterValidator(check)]


def _plain(kind: Any) -> bool:
    """Numbers, flags, fixed choices and lists of them."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _plain(parts[0])
    if origin in (Union, UnionType, list, tuple):
        return all(part in (NoneType, ...) or _plain(part) for part in parts)
    return origin is Literal or kind in NUMBERS


def _mentions(parameter: inspect.Parameter, *kinds: type) -> bool:
    """Whether its default is of one of these types, or its annotation allows one."""
    annotation = parameter.annotation
    allowed = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    return isinstance(parameter.default, kinds) or any(
        (get_origin(k) or k) in kinds for k in allowed
    )


def _kind(parameter: inspect.Parameter, env: str) -> Any:
    """Its type, or None if it takes only text."""
    annotated = parameter.annotation is not parameter.empty
    if annotated and _plain(parameter.annotation):
        return parameter.annotation
    if type(parameter.default) in NUMBERS and not _trusted(env):
        # Nothing but an annotation says that a default of 10 rules out 2.5.
        return int | float if type(parameter.default) is int else type(parameter.default)
    text = _mentions(parameter, str, os.PathLike) and not _mentions(
        parameter, *NUMBERS, *CONTAINERS
    )
    return None if text and not _trusted(env) else _nested(env)


@cache
def _creator(name: str) -> Any:
    entry = gym.registry[name].entry_point
    try:
        return load_env_creator(entry) if isinstance(entry, str) else entry
    except Exception as error:
        raise InvalidError(f"env: {name} does not load: {cause(error)}") from error


@cache
def parameters(name: str) -> dict[str, inspect.Parameter]:
    """Those of the constructor that a client could mean."""
    try:
        signature = inspect.signature(_creator(name), eval_str=True)
    except NameError:  # a name that is imported for type checkers only
        signature = inspect.signature(_creator(name))
    return {
        key: each
        for key, each in signature.parameters.items()
        if key != "render_mode" and not key.startswith("_") and each.kind != each.VAR_POSITIONAL
    }


@cache
def options_model(name: str) -> type[Model]:
    """The environment's own `Options` model, or else one of its constructor's settings."""
    spec, creator = gym.registry[name], _creator(name)
    if isinstance(own := getattr(creator, "Options", None), type) and issubclass(own, Model):
        return own
    gymnasiums = str(spec.entry_point).startswith("gymnasium.")
    bounded = BOUNDED.get(creator.__name__, {}) if gymnasiums else {}
    fields: dict[str, Any] = {}
    base: type[Model] = Model
    for key, parameter in parameters(name).items():
        if parameter.kind == parameter.VAR_KEYWORD:
            base = base if gymnasiums else _open_model(name)  # theirs are for windows and cameras
        elif kind := bounded.get(key) or _kind(parameter, name):
            default = spec.kwargs.get(key, parameter.default)
            fields[key] = (kind, ... if default is parameter.empty else default)
    return create_model("Options", __base__=base, **fields)


def _open_model(name: str) -> type[Model]:
    """For a constructor with `**kwargs`, whose settings cannot be listed."""

    class Open(Model):
        model_config = ConfigDict(extra="allow")
        __pydantic_extra__: dict[str, _nested(name)]  # type: ignore[valid-type]

        @model_validator(mode="after")
        def _no_windows(self) -> Self:
            if "render_mode" in self.model_fields_set:
                raise ValueError("render_mode is Reins's to set; remove it")
            return self

    return Open


def arguments(name: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    """JSON has no tuples, so lists become them where the constructor has them."""
    tuples = {key for key, each in parameters(name).items() if _mentions(each, tuple)}
    return {k: tuple(v) if k in tuples and isinstance(v, list) else v for k, v in kwargs.items()}
