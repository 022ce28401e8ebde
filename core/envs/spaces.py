"""Gymnasium's spaces as JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from core.common.errors import InvalidError

LARGEST_NUMBER = 1e18  # its square still fits a float32
LISTED_BOUNDS = 1_024

Description = dict[str, Any]
Path = tuple[str | int, ...]


def describe(space: Space) -> Description:
    """An infinite bound is null, and a Dict's keys are sorted."""
    match space:
        case spaces.Discrete():
            return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            counts = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
            unusual = {} if space.dtype == np.int64 else {"dtype": str(space.dtype)}
            return {"type": "MultiDiscrete", "shape": [*space.shape], **counts, **unusual}
        case spaces.MultiBinary():
            return {"type": "MultiBinary", "shape": [*space.shape]}
        case spaces.Box():
            box = {"type": "Box", "shape": [*space.shape], "dtype": str(space.dtype)}
            if _is_image(space):
                return box | {"low": 0, "high": 255, "image": True}
            return box | {"low": _bound(space.low), "high": _bound(space.high)}
        case spaces.Tuple():
            return {"type": "Tuple", "spaces": [describe(part) for part in space]}
        case spaces.Dict():
            parts = {str(key): describe(space[key]) for key in sorted(space)}
            numbered = {} if all(isinstance(key, str) for key in space) else {"integer_keys": True}
            return {"type": "Dict", "spaces": parts, **numbered}
        case _ if space.dtype is not None and space.dtype.kind == "U":
            return {"type": "Text"}
    raise InvalidError(f"{type(space).__name__} spaces are not supported")


def _is_image(box: spaces.Box) -> bool:
    return box.dtype == np.uint8 and len(box.shape) > 1 and box.high.max() == 255


def _bound(bound: np.ndarray) -> Any:
    """In the Box's shape, or as one number where that would be a long list of the same."""
    if bound.size > LISTED_BOUNDS and (bound == bound.flat[0]).all():
        bound = np.array(bound.flat[0])
    return np.where(np.isinf(bound), np.array(None), bound).tolist()


def children(space: Description) -> dict[Any, Description]:
    """The parts of a Tuple or a Dict, under the keys that the environment itself uses."""
    if space["type"] == "Tuple":
        return dict(enumerate(space["spaces"]))
    spelling = int if space.get("integer_keys") else str
    return {spelling(key): part for key, part in space["spaces"].items()}


def leaves(space: Description, path: Path = ()) -> Iterator[tuple[Path, Description]]:
    if "spaces" not in space:
        yield path, space
        return
    for key, part in children(space).items():
        yield from leaves(part, (*path, key))


def choices(leaf: Description) -> list[range]:
    """The integers that each number of a Discrete or MultiDiscrete can be. Others give none."""
    if "start" not in leaf:
        return []
    starts, counts = np.ravel(leaf["start"]), np.ravel(leaf["n" if "n" in leaf else "nvec"])
    return [range(start, start + n) for start, n in zip(starts, counts, strict=True)]
