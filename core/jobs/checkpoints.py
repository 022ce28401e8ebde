"""The one way to checkpoint: torch's `state_dict`, for every object that has state."""

from typing import Any, ClassVar

import numpy as np
import torch

from core.common.snapshot import Snapshot


class Stateful:
    """Saves the attributes named in KEPT. All others must follow from the constructor's arguments.

    They may be JSON, arrays, tensors, random generators, or have a `state_dict` of their own.
    """

    KEPT: ClassVar[tuple[str, ...]] = ()

    def state_dict(self) -> dict[str, Any]:
        state = {}
        for name in self.KEPT:
            value = getattr(self, name)
            if isinstance(value, np.random.Generator):
                value = value.bit_generator.state
            state[name] = value.state_dict() if hasattr(value, "state_dict") else value
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in self.KEPT:
            value = getattr(self, name)
            if isinstance(value, np.random.Generator):
                value.bit_generator.state = state[name]
            elif hasattr(value, "state_dict"):
                value.load_state_dict(state[name])
            else:
                setattr(self, name, state[name])


def pack(state: dict[str, Any]) -> Snapshot:
    """A copy of a state as JSON, in which each array is replaced by its name."""
    tensors: dict[str, np.ndarray] = {}

    def packed(value: Any) -> Any:
        match value:
            case np.ndarray() | torch.Tensor():
                name, is_array = str(len(tensors)), isinstance(value, np.ndarray)
                tensors[name] = np.asarray(value).copy()
                return {"array" if is_array else "tensor": name}
            case dict():  # as pairs, since keys may be numbers
                return {"items": [[key, packed(item)] for key, item in value.items()]}
            case list() | tuple():
                return [packed(item) for item in value]
        return value

    return Snapshot(packed(state), tensors)


def unpack(snapshot: Snapshot) -> dict[str, Any]:
    def unpacked(value: Any) -> Any:
        match value:
            case {"array": name}:
                return snapshot.tensors[name].copy()
            case {"tensor": name}:
                return torch.tensor(snapshot.tensors[name])
            case {"items": items}:
                return {key: unpacked(item) for key, item in items}
            case list():
                return [unpacked(item) for item in value]
        return value

    return unpacked(snapshot.meta)
