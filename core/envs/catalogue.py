"""The environments that this installation runs. A client's text is only ever looked up here."""

import difflib
import importlib
import importlib.metadata
import importlib.util
import os
import sys
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from pydantic import ValidationError

from core.common.errors import EnvError, InvalidError, SetupError
from core.common.model import explain, fold
from core.common.packages import OWN_PACKAGES, name_clash
from core.envs.actions import Actions
from core.envs.blame import cause
from core.envs.interface import with_interface
from core.envs.lake.env import SmileyOptions
from core.envs.observations import Observations
from core.envs.options import arguments, free_text_refusal, options_model, parameters
from core.envs.spaces import Description, describe

BUILT_IN = tuple(f"gymnasium.envs.{kind}." for kind in ("classic_control", "box2d", "toy_text"))


def _source(spec: EnvSpec) -> str:
    return spec.entry_point if isinstance(spec.entry_point, str) else spec.entry_point.__module__


def _usable(spec: EnvSpec) -> bool:
    if spec.entry_point is None:  # it has only a vector_entry_point
        return False
    source = _source(spec)
    if source.startswith("gymnasium.envs.mujoco."):
        return spec.version == 5 and importlib.util.find_spec("mujoco") is not None
    return source.startswith(BUILT_IN) or not source.startswith("gymnasium.")


def _import(module: str) -> None:
    if (package := module.partition(".")[0]) in OWN_PACKAGES:
        raise SetupError(f"REINS_ENV_MODULES: {name_clash(package)}")
    try:
        importlib.import_module(module)
    except Exception as error:
        raise SetupError(f"REINS_ENV_MODULES: {module} does not load: {cause(error)}") from error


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
    for module in listed:
        _import(module)
    for plugin in importlib.metadata.entry_points(group="gymnasium.envs"):
        if callable(register := plugin.load()):
            register()
    return {name: spec for name, spec in gym.registry.items() if _usable(spec)}


def ids() -> list[str]:
    return sorted(registered(), key=str.lower)


def spelling(name: str, known: Collection[str]) -> str | None:
    """The known spelling of an id that may be in another letter case."""
    if name in known:
        return name
    return next((each for each in known if fold(each) == fold(name)), None)


def find(name: str) -> str:
    """As `spelling`, but a miss is an error that names the likeliest mend."""
    if known := spelling(name, registered()):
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
    step_limit: int | None
    reward_threshold: float | None


@dataclass(frozen=True)
class Task:
    """An environment of the catalogue with its settings. With only a dataset, `env` is empty."""

    env: str
    kwargs: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def checked(cls, name: str, kwargs: dict[str, Any]) -> Self:
        """The task that a client asked for, once its settings are known to be allowed."""
        name = find(name)
        model = options_model(name)
        try:
            options = model.model_validate(kwargs)
        except ValidationError as error:
            unknown = [f["loc"][0] for f in error.errors() if f["type"] == "extra_forbidden"]
            named = {fold(k) for k, p in parameters(name).items() if p.kind != p.VAR_KEYWORD}
            if texts := [key for key in unknown if fold(key) in named]:
                raise InvalidError(f"env_kwargs.{texts[0]}: {free_text_refusal(name)}") from None
            hint = f". {name} accepts: {', '.join(model.model_fields) or 'none'}" if unknown else ""
            raise InvalidError(explain(error.errors(), "env_kwargs") + hint) from None
        return cls(name, options.model_dump(mode="json", exclude_unset=True))

    @property
    def _spec(self) -> EnvSpec:
        return registered()[find(self.env)]

    @cached_property
    def built_in(self) -> bool:
        """Whether it is Gymnasium's or a lake, and so known to keep to the interface."""
        own = _source(self._spec).startswith(("gymnasium.envs.", "core.envs.lake."))
        return own and not self._spec.additional_wrappers

    @cached_property
    def step_limit(self) -> int | None:
        """As registered. An environment with none may still end its episodes by itself."""
        if _source(self._spec).startswith("core.envs.lake."):
            return self.kwargs.get("step_limit", SmileyOptions().step_limit)
        return self._spec.max_episode_steps

    def make(self, step_limit: int | None = None, render: bool = False) -> gym.Env:
        """A new environment, with its limit and wrappers where `gymnasium.make` puts them."""
        spec, rendering = self._spec, {"render_mode": "rgb_array"} if render else {}
        spec = replace(spec, kwargs=spec.kwargs | arguments(spec.id, self.kwargs) | rendering)
        env = gym.make(spec, step_limit or self.step_limit, disable_env_checker=True)
        return env if self.built_in else with_interface(env)

    def sample(self) -> gym.Env:
        """An instance to look at, whose spaces can be used. It is closed, and was never run."""
        field = "env_kwargs" if self.kwargs else "env"
        try:
            with warnings.catch_warnings(action="ignore"), self.make() as env:
                Observations(describe(env.observation_space))
                Actions(describe(env.action_space))
        except (InvalidError, EnvError) as error:
            raise InvalidError(f"{field}: {self.env} cannot be used: {error}") from None
        except (Exception, SystemExit) as error:
            raise InvalidError(f"{field}: {self.env} does not start: {cause(error)}") from error
        return env

    def shape(self, sample: gym.Env | None = None) -> Shape:
        env = sample or self.sample()
        spaces = describe(env.observation_space), describe(env.action_space)
        return Shape(*spaces, self.step_limit, self._spec.reward_threshold)
