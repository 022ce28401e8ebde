"""The environments that this installation runs. A client's text is only ever looked up here."""

import difflib
import importlib
import importlib.metadata
import importlib.util
import os
import sys
import warnings
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from pydantic import ValidationError

from core.common.errors import InvalidError
from core.common.model import explain, fold
from core.envs.actions import Actions
from core.envs.limit import StepLimit
from core.envs.observations import Observations
from core.envs.options import options_model
from core.envs.spaces import Description, describe

DEFAULT_STEP_LIMIT = 1_000
"""For environments that set none, since some never end."""

BUILT_IN = tuple(f"gymnasium.envs.{kind}." for kind in ("classic_control", "box2d", "toy_text"))


def _usable(spec: EnvSpec) -> bool:
    source = spec.entry_point if isinstance(spec.entry_point, str) else spec.entry_point.__module__
    if source.startswith("gymnasium.envs.mujoco."):
        return spec.version == 5 and importlib.util.find_spec("mujoco") is not None
    return source.startswith(BUILT_IN) or not source.startswith("gymnasium.")


@cache
def registered() -> dict[str, EnvSpec]:
    """Gymnasium's own environments, the lakes, and those that the operator added."""
    # Otherwise a process that has rendered ignores SIGTERM.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    listed = os.environ.get("REINS_ENV_MODULES", "").replace(",", " ").split()
    if listed:
        # Last, so that an operator's own `api` or `core` folder cannot stand in for ours.
        sys.path.append(str(Path.cwd()))
    for module in ["core.envs.lake.env", *listed]:
        importlib.import_module(module)
    for plugin in importlib.metadata.entry_points(group="gymnasium.envs"):
        if callable(register := plugin.load()):
            register()
    return {name: spec for name, spec in gym.registry.items() if _usable(spec)}


def spelling(name: str) -> str | None:
    """The catalogue's spelling of an id that may be in another letter case."""
    if name in registered():
        return name
    return next((known for known in registered() if fold(known) == fold(name)), None)


def find(name: str) -> str:
    """As `spelling`, but a miss is an error that names the likeliest mend."""
    if known := spelling(name):
        return known
    spellings = {fold(known): known for known in registered()}
    family = fold(name).rpartition("-v")[0] or fold(name)
    if versions := [s for key, s in spellings.items() if key.rpartition("-v")[0] == family]:
        newest = max(versions, key=lambda known: registered()[known].version or 0)
        raise InvalidError(f"env: '{name}' is retired or has no such version; use '{newest}'")
    if any(
        fold(s.name) == family and ".mujoco." in str(s.entry_point) for s in gym.registry.values()
    ):
        raise InvalidError(f"env: '{name}' needs MuJoCo; install Reins with its `mujoco` extra")
    nearest = difflib.get_close_matches(fold(name), spellings, n=1)
    mend = f"did you mean '{spellings[nearest[0]]}'?" if nearest else "see GET /v1/envs"
    raise InvalidError(f"env: '{name}' is not in the catalogue; {mend}")


@dataclass(frozen=True)
class Shape:
    observations: Description
    actions: Description
    step_limit: int
    reward_threshold: float | None


@dataclass(frozen=True)
class Task:
    """An environment of the catalogue with its settings."""

    env: str
    kwargs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def checked(cls, name: str, kwargs: dict[str, Any]) -> Self:
        """The task that a client asked for, once it is known to run."""
        name = find(name)
        model = options_model(registered()[name].id)
        try:
            options = model.model_validate(kwargs)
        except ValidationError as error:
            accepted = ", ".join(model.model_fields) or "none"
            unknown = any(fault["type"] == "extra_forbidden" for fault in error.errors())
            hint = f". {name} accepts: {accepted}" if unknown else ""
            raise InvalidError(explain(error.errors(), "env_kwargs") + hint) from None
        task = cls(name, options.model_dump(mode="json", exclude_unset=True))
        task.shape()
        return task

    def make(self, step_limit: int | None = None, render: bool = False) -> gym.Env:
        """A new environment whose episodes always end."""
        spec = registered()[find(self.env)]
        rendering: dict[str, Any] = {"render_mode": "rgb_array"} if render else {}
        # -1 keeps Gymnasium's limit off, so that exactly one is put on below.
        env = gym.make(spec, -1, disable_env_checker=True, **self.kwargs, **rendering)
        own = getattr(env.unwrapped, "step_limit", None) if spec.namespace == "reins" else None
        limit = step_limit or own or spec.max_episode_steps or DEFAULT_STEP_LIMIT
        return StepLimit(env, limit)

    def shape(self) -> Shape:
        """The spaces and limits. The API asks for these, so the environment is never stepped."""
        field = "env_kwargs" if self.kwargs else "env"
        try:
            with warnings.catch_warnings(action="ignore"), self.make() as env:
                observations, actions = describe(env.observation_space), describe(env.action_space)
                Observations(observations)
                Actions(actions)
                limit = env.get_wrapper_attr("_max_episode_steps")
        except InvalidError as error:
            raise InvalidError(f"{field}: {self.env} cannot be used: {error}") from None
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InvalidError(f"{field}: {self.env} does not start: {cause}") from error
        return Shape(observations, actions, limit, registered()[self.env].reward_threshold)
