"""Saving and restoring an environment's state, so that a teacher can take it back some steps."""

from collections import deque
from copy import copy, deepcopy
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import NormalizeObservation, TimeAwareObservation

# Where Gymnasium's own environments keep their state. Their random generators are left out: a
# restored one would repeat the bad luck that led to the trigger.
_ATTRIBUTES = {
    "gymnasium.envs.classic_control.": ("state",),
    "gymnasium.envs.toy_text.": ("s", "fickle_step", "player", "dealer"),
}
_DATA = (np.ndarray, np.generic, deque, list, tuple, dict, int, float, type(None))


@runtime_checkable
class Restorable(Protocol):
    def get_state(self) -> Any:
        """A value that later steps do not change."""

    def set_state(self, state: Any) -> None:
        """Go back to a state that `get_state` gave, maybe more than once."""


class _Attributes:
    def __init__(self, env: gym.Env, names: tuple[str, ...]) -> None:
        self._values, self._names = vars(env), names

    def get_state(self) -> dict[str, Any]:
        return {name: copy(self._values[name]) for name in self._names if name in self._values}

    def set_state(self, state: dict[str, Any]) -> None:
        self._values.update({name: copy(value) for name, value in state.items()})


class _Mujoco:
    def __init__(self, env: Any) -> None:
        import mujoco  # an optional package

        self._library, self._world = mujoco, (env.model, env.data)
        self._parts = mujoco.mjtState.mjSTATE_INTEGRATION
        self._size = mujoco.mj_stateSize(env.model, self._parts)

    def get_state(self) -> np.ndarray:
        state = np.empty(self._size)
        self._library.mj_getState(*self._world, state, self._parts)
        return state

    def set_state(self, state: np.ndarray) -> None:
        self._library.mj_setState(*self._world, state, self._parts)
        self._library.mj_forward(*self._world)  # rewards read positions that follow from the state


class _Wrapped:
    """An environment's state, with what its wrappers remember, such as a stack of frames."""

    def __init__(self, inner: Restorable, wrappers: list[gym.Wrapper]) -> None:
        self._inner, self._wrappers = inner, [vars(wrapper) for wrapper in wrappers]

    def get_state(self) -> tuple[Any, list[dict[str, Any]]]:
        memories = [
            {k: v for k, v in values.items() if isinstance(v, _DATA) and k != "_saved_kwargs"}
            for values in self._wrappers
        ]
        return self._inner.get_state(), deepcopy(memories)

    def set_state(self, state: tuple[Any, list[dict[str, Any]]]) -> None:
        self._inner.set_state(state[0])
        for values, memory in zip(self._wrappers, deepcopy(state[1]), strict=True):
            values.update(memory)


def _shapes_observations(wrapper: gym.Wrapper) -> bool:
    """Wrappers that only count, time the episode or keep statistics run on through a rescue."""
    if isinstance(wrapper, NormalizeObservation | TimeAwareObservation):
        return False
    changed = wrapper.observation_space is not wrapper.env.observation_space
    return changed or isinstance(wrapper, gym.ObservationWrapper)


def restorable(env: gym.Env) -> Restorable | None:
    """The way to save and restore this environment, if there is one."""
    wrappers = []
    while isinstance(env, gym.Wrapper):
        wrappers += [env] * _shapes_observations(env)
        env = env.env
    inner: Restorable | None = env if isinstance(env, Restorable) else None
    for package, names in _ATTRIBUTES.items():
        if inner is None and type(env).__module__.startswith(package):
            inner = _Attributes(env, names)
    if inner is None and type(env).__module__.startswith("gymnasium.envs.mujoco."):
        inner = _Mujoco(env)
    return _Wrapped(inner, wrappers) if inner is not None and wrappers else inner
