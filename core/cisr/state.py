"""Checkpoints of objects that list what they keep."""

from copy import deepcopy
from typing import ClassVar

import numpy as np

from core.common.snapshot import Snapshot


class Stateful:
    """Saves the attributes named in KEPT: arrays, generators, JSON, and whatever can `save`.

    Everything else must follow from the constructor's arguments.
    """

    KEPT: ClassVar[tuple[str, ...]] = ()

    def save(self) -> Snapshot:
        parts = {}
        for name in self.KEPT:
            match value := getattr(self, name):
                case _ if hasattr(value, "save"):
                    parts[name] = value.save()
                case np.ndarray():
                    parts[name] = Snapshot(tensors={"value": value.copy()})
                case np.random.Generator():
                    parts[name] = Snapshot({"value": value.bit_generator.state})
                case _:
                    parts[name] = Snapshot({"value": deepcopy(value)})
        return Snapshot.join(**parts)

    def load(self, snapshot: Snapshot) -> None:
        for name in self.KEPT:
            part = snapshot.part(name)
            match value := getattr(self, name):
                case _ if hasattr(value, "save"):
                    value.load(part)
                case np.ndarray():
                    setattr(self, name, part.tensors["value"].copy())
                case np.random.Generator():
                    value.bit_generator.state = part.meta["value"]
                case _:
                    setattr(self, name, deepcopy(part.meta["value"]))
