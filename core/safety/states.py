"""Saving and restoring an environment's state, so that a teacher can take it back some steps."""

from copy import copy
from typing import Any, Protocol, runtime_checkable

import gymnasium as gym

# Where Gymnasium's own environments keep their state. Their random generators are left out: a
# restored one would repeat the bad luck that led to the trigger.
_ATTRIBUTES = {
    "gymnasium.envs.classic_control.": ("state",),
    "gymnasium.envs.toy_text.": ("s", "fickle_step", "player", "dealer"),
}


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


def restorable(env: gym.Env) -> Restorable | None:
    """The way to save and restore this environment, if there is one."""
    inner = env.unwrapped
    if isinstance(inner, Restorable):
        return inner
    for package, names in _ATTRIBUTES.items():
        if type(inner).__module__.startswith(package):
            return _Attributes(inner, names)
    return None
