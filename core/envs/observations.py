"""Observations, from an environment or from JSON to the arrays that a network takes."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import accumulate
from operator import getitem
from typing import Any

import numpy as np

from core.common.errors import EnvError, InvalidError
from core.common.names import fold
from core.envs.spaces import LARGEST_NUMBER, Description, Path, children, choices, leaves

MAX_NUMBERS = 16_384
MAX_CHOICES = 65_536
MAX_IMAGE_BYTES = 2**19

VECTOR = "observation"

Arrays = dict[str, np.ndarray]
"""Columns by name, each with a row for every step, lane or query."""


class Observations:
    """Each image is an array of bytes in its own shape. All other parts share one float vector.

    In the vector, a Discrete value is one number. Text is left out.
    """

    def __init__(self, description: Description) -> None:
        self.description = description
        parts = dict(leaves(description))
        self._texts = [path for path, leaf in parts.items() if leaf["type"] == "Text"]
        self._images = {_name(path): path for path, leaf in parts.items() if "image" in leaf}
        self.images = {name: tuple(parts[path]["shape"]) for name, path in self._images.items()}
        self._paths = [p for p in parts if p not in self._texts and "image" not in parts[p]]
        if not (self._paths or self.images):
            raise InvalidError("its observation is only Text, from which Reins cannot learn")
        self._sizes = [math.prod(parts[path].get("shape", ())) for path in self._paths]
        self.size = sum(self._sizes)
        _limit(self.size, MAX_NUMBERS, "numbers outside images (which are uint8, up to 255)")
        _limit(self.image_bytes, MAX_IMAGE_BYTES, "bytes of images")
        ranges = [
            options
            for path, size in zip(self._paths, self._sizes, strict=True)
            for options in choices(parts[path]) or [range(0)] * size
        ]
        counts = np.array([len(options) for options in ranges], int)
        self.quantities, self.discrete = np.flatnonzero(counts == 0), np.flatnonzero(counts)
        """The vector's columns that are amounts, and those that are one of `counts` choices."""
        self.counts = counts[self.discrete]
        self.starts = np.array([options.start for options in ranges if options], int)
        _limit(self.counts.sum(), MAX_CHOICES, "discrete values")
        widths = counts.clip(1)
        self.width, self._firsts = int(widths.sum()), widths.cumsum() - widths

    @property
    def notes(self) -> list[str]:
        names = (".".join(map(str, path)) for path in self._texts)
        return [
            f"The observation's '{name}' is text, so the agent does not see it." for name in names
        ]

    @property
    def image_bytes(self) -> int:
        return sum(map(math.prod, self.images.values()))

    @property
    def row_bytes(self) -> int:
        return 4 * self.size + self.image_bytes

    @property
    def states(self) -> int:
        """Of a Discrete observation; otherwise 0."""
        return self.description.get("n", 0)

    def blank(self, count: int) -> Arrays:
        """Valid observations that stand in for none."""
        arrays = {name: np.zeros((count, *shape), np.uint8) for name, shape in self.images.items()}
        if self.size:
            arrays[VECTOR] = np.zeros((count, self.size), np.float32)
            arrays[VECTOR][:, self.discrete] = self.starts
        return arrays

    def vector(self, observation: Any) -> np.ndarray:
        """The vector of one of an environment's own observations."""
        if self._paths == [()]:
            return np.array(observation, np.float32).ravel()
        parts = [np.ravel(reduce(getitem, path, observation)) for path in self._paths]
        return np.concatenate(parts, dtype=np.float32)

    def read(self, observation: Any) -> list[np.ndarray]:
        """A copy of an environment's own observation, which its next step may write over."""
        images = [_bytes(reduce(getitem, path, observation)) for path in self._images.values()]
        return [*images, self.vector(observation)] if self.size else images

    def stack(self, rows: Sequence[Sequence[Any]]) -> Arrays:
        """The arrays of several observations, each from `read` or `parse`."""
        arrays: Arrays = {
            name: np.array([row[i] for row in rows], np.uint8).reshape(len(rows), *shape)
            for i, (name, shape) in enumerate(self.images.items())
        }
        if self.size:
            vectors = np.array([row[-1] for row in rows], np.float32)
            arrays[VECTOR] = vectors.reshape(len(rows), self.size)
        return arrays

    def check(self, arrays: Arrays) -> Arrays:
        """Refuse what an environment gave, if it cannot be learned from."""
        if self.size:
            require_finite(arrays[VECTOR], "an observation")
        if len(self.discrete):
            given = arrays[VECTOR][:, self.discrete]
            if (outside := ((given - self.starts) // self.counts != 0) | (given % 1 != 0)).any():
                raise EnvError(
                    f"the environment returned {given[outside][0]:.10g} in an observation, outside"
                    " its Discrete space; mend the observation or the observation_space"
                )
        return arrays

    def beyond_bounds(self, arrays: Arrays) -> str | None:
        """A note, if an amount is outside its Box. Learning does not go by the bounds."""
        if self.size:
            low, high = self._bounds
            # NaN, which stands for no bound, compares as false.
            if (outside := (arrays[VECTOR] < low) | (arrays[VECTOR] > high)).any():
                return (
                    f"The environment returned {arrays[VECTOR][outside][0]:.6g} as number"
                    f" {outside.nonzero()[1][0]} of an observation, outside its space. It is used"
                    " as it is; check the observation and the observation_space."
                )
        return None

    @cached_property
    def _bounds(self) -> np.ndarray:
        parts = dict(leaves(self.description))
        ends = [[parts[path].get(end) for path in self._paths] for end in ("low", "high")]
        return np.array([_spread(bounds, self._sizes) for bounds in ends], np.float32)

    def place(self, name: str | int) -> int:
        """The vector's column for a key, an index or a dotted path of them. Raises ValueError."""
        found: dict[str, int] = {}
        for path, size, first in zip(
            self._paths, self._sizes, accumulate([0, *self._sizes]), strict=False
        ):
            found |= {".".join(map(str, (*path, i))): first + i for i in range(size)}
            found |= {".".join(map(str, path)): first} if size == 1 and path else {}
        alike = [known for known in found if fold(known) == fold(str(name))]
        if str(name) not in found and len(alike) != 1:
            plain = list({place: known for known, place in found.items()}.values())
            listed = ", ".join(plain[:12]) + ", …" * (len(plain) > 12)
            raise ValueError(f"'{name}' is not one number of the observation; use one of: {listed}")
        return found[str(name) if str(name) in found else alike[0]]

    def weights(self, place: int) -> np.ndarray:
        """Those that pick this column's value out of `flatten`."""
        weights, [choice] = np.zeros(self.width), np.nonzero(self.discrete == place)
        values = self.starts[choice] + np.arange(self.counts[choice[0]]) if len(choice) else [1]
        weights[self._firsts[place] :][: len(values)] = values
        return weights

    def parse(self, value: Any, name: str = "observation") -> list[Any]:
        """As `read`, for an observation sent as JSON."""
        images: list[np.ndarray] = []
        if isinstance(value, dict) and "names" in self.description:
            value = _by_name(self.description["names"], value, name)
        vector = _parse(self.description, value, name, images)
        return [*images, vector] if self.size else images

    def columns(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each number goes in `flatten`, and its value there."""
        places, values = np.broadcast_to(self._firsts, vectors.shape).copy(), vectors.copy()
        places[..., self.discrete] += vectors[..., self.discrete].astype(int) - self.starts
        values[..., self.discrete] = 1
        return places, values

    def flatten(self, vector: np.ndarray) -> np.ndarray:
        """One vector with its choices one-hot, as `gymnasium.spaces.flatten` has them."""
        if not len(self.discrete):
            return vector
        return np.bincount(*self.columns(vector), self.width)


def require_finite(values: np.ndarray, what: str) -> np.ndarray:
    if not np.abs(values).max() <= LARGEST_NUMBER:
        culprit = values[~(np.abs(values) <= LARGEST_NUMBER)][0]
        raise EnvError(
            f"the environment returned {culprit} in {what};"
            f" it must give finite numbers within ±{LARGEST_NUMBER:g}"
        )
    return values


def _bytes(image: Any) -> np.ndarray:
    image = np.asarray(image)
    pixels = image.astype(np.uint8)
    if image.dtype != np.uint8 and (pixels != image).any():
        raise EnvError(
            f"the environment returned {image[pixels != image][0]} in an image, outside its space"
            " of integers from 0 to 255; mend the observation or the observation_space"
        )
    return pixels


def _name(path: Path) -> str:
    return ".".join(map(str, (VECTOR, *path)))


def _spread(bounds: list[Any], sizes: list[int]) -> np.ndarray:
    """Each part's bound for each of its numbers, end to end."""
    rows = [np.array(bound, float).ravel() for bound in bounds]
    return np.concatenate([np.resize(row, size) for row, size in zip(rows, sizes, strict=True)])


def _limit(count: int, most: int, what: str) -> None:
    if count > most:
        raise InvalidError(f"its observation has {count:,} {what}, and the limit is {most:,}")


def _by_name(names: list[str], given: dict[str, Any], name: str) -> list[Any]:
    values = {fold(key): value for key, value in given.items()}
    if len(values) != len(given) or values.keys() != set(map(fold, names)):
        raise InvalidError(f"{name}: expected a list, or an object with the keys {names}")
    return [values[fold(key)] for key in names]


def _parse(space: Description, value: Any, name: str, images: list[np.ndarray]) -> list[float]:
    kind = space["type"]
    if "spaces" in space:
        parts = {key: part for key, part in children(space).items() if part["type"] != "Text"}
        if kind == "Dict":
            parts = {str(key): part for key, part in parts.items()}
            if not (isinstance(value, dict) and {*parts} <= {*value} <= {*space["spaces"]}):
                raise InvalidError(f"{name}: expected an object with the keys {[*parts]}")
        elif not isinstance(value, list) or len(value) != len(space["spaces"]):
            raise InvalidError(f"{name}: expected a list of {len(space['spaces'])} parts")
        return [x for k in parts for x in _parse(parts[k], value[k], f"{name}.{k}", images)]
    shape = space.get("shape", [])
    numbers = [value]
    for length in shape:
        if not all(isinstance(row, list) and len(row) == length for row in numbers):
            raise InvalidError(f"{name}: expected a list of shape {shape}")
        numbers = [x for row in numbers for x in row]
    flags = kind == "MultiBinary" or space.get("dtype") == "bool"
    if not (
        {*map(type, numbers)} <= ({int, float, bool} if flags else {int, float})
        and all(abs(x) <= LARGEST_NUMBER for x in numbers)
    ):
        wanted = f"finite numbers in the shape {shape}" if shape else "one finite number"
        raise InvalidError(f"{name}: expected {wanted}, within ±{LARGEST_NUMBER:g}")
    if "image" in space:
        pixels = np.array(numbers)
        if (pixels != pixels.clip(0, 255).round()).any():
            raise InvalidError(f"{name}: an image's numbers are integers from 0 to 255")
        images.append(pixels)
        return []
    if kind != "Box":
        for number, options in zip(
            numbers, choices(space) or [range(2)] * len(numbers), strict=True
        ):
            if number != int(number) or int(number) not in options:
                raise InvalidError(
                    f"{name}: {number} is not an integer from {options[0]} to {options[-1]}"
                )
    return numbers
