"""The one stored form of agents, experience and checkpoints: tensors and JSON, never pickle."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import safetensors.numpy

from core.common.errors import ConflictError

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Snapshot:
    meta: dict[str, Any] = field(default_factory=dict)
    tensors: dict[str, np.ndarray] = field(default_factory=dict)
    version: int = FORMAT_VERSION

    def to_bytes(self) -> bytes:
        # safetensors writes an array's buffer as it lies, whatever its strides.
        tensors = {name: np.asarray(array, order="C") for name, array in self.tensors.items()}
        header = json.dumps({"format_version": self.version, "meta": self.meta})
        return safetensors.numpy.save(tensors, {"reins": header})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        header_size = int.from_bytes(data[:8], "little")
        header = json.loads(json.loads(data[8 : 8 + header_size])["__metadata__"]["reins"])
        if header["format_version"] > FORMAT_VERSION:
            raise ConflictError("this was stored by a newer Reins; upgrade to open it")
        return cls(header["meta"], safetensors.numpy.load(data), header["format_version"])
