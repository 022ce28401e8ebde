"""Observations and actions, between an environment, JSON and a network."""

import math
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from core.common.errors import InvalidError

MAX_FEATURES = 16_384
MAX_BOX_SIZE = 1_024
MAX_ACTION_CHOICES = 4_096
LARGEST_NUMBER = 1e18  # its square still fits a float32
DEFAULT_BINS = 11

Description = dict[str, Any]


def describe(space: Space) -> Description:
    """A space as JSON. An infinite bound is null; a Dict's keys are sorted."""
    match space:
        case spaces.Discrete():
            return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            nvec, start = space.nvec.tolist(), space.start.tolist()
            return {"type": "MultiDiscrete", "shape": [*space.shape], "nvec": nvec, "start": start}
        case spaces.MultiBinary():
            return {"type": "MultiBinary", "shape": [*space.shape]}
        case spaces.Box():
            pixels = space.dtype == np.uint8 and len(space.shape) > 1 and space.high.max() == 255
            if pixels or space.low.size > MAX_BOX_SIZE:
                raise InvalidError(
                    f"a Box of shape {space.shape} is an image or has over {MAX_BOX_SIZE} numbers;"
                    " Reins learns from small vectors"
                )
            low, high = (np.where(np.isinf(b), np.array(None), b) for b in (space.low, space.high))
            bounds = {"low": low.tolist(), "high": high.tolist()}
            return {"type": "Box", "shape": [*space.shape], "dtype": str(space.dtype), **bounds}
        case spaces.Tuple():
            return {"type": "Tuple", "spaces": [describe(part) for part in space]}
        case spaces.Dict():
            return {"type": "Dict", "spaces": {key: describe(space[key]) for key in sorted(space)}}
    raise InvalidError(f"{type(space).__name__} spaces are not supported")


def _leaves(space: Description, path: tuple = ()) -> Iterator[tuple[tuple, Description]]:
    if space["type"] == "Tuple":
        for index, part in enumerate(space["spaces"]):
            yield from _leaves(part, (*path, index))
    elif space["type"] == "Dict":
        for key in sorted(space["spaces"]):
            yield from _leaves(space["spaces"][key], (*path, key))
    else:
        yield path, space


def _choices(leaf: Description) -> list[range | None]:
    """For each number in a leaf, the integers that it can be, or None where it is a quantity."""
    if leaf["type"] in ("Discrete", "MultiDiscrete"):
        starts, counts = np.ravel(leaf["start"]), np.ravel(leaf["n" if "n" in leaf else "nvec"])
        return [range(start, start + count) for start, count in zip(starts, counts, strict=True)]
    return [None] * math.prod(leaf["shape"])


def _parse(space: Description, value: Any, name: str) -> list[float]:
    kind = space["type"]
    if kind == "Tuple":
        parts = space["spaces"]
        if not isinstance(value, list) or len(value) != len(parts):
            raise InvalidError(f"{name}: expected a list of {len(parts)} parts")
        return [x for i, part in enumerate(parts) for x in _parse(part, value[i], f"{name}.{i}")]
    if kind == "Dict":
        keys = sorted(space["spaces"])
        if not isinstance(value, dict) or sorted(value) != keys:
            raise InvalidError(f"{name}: expected an object with the keys {keys}")
        return [
            x for key in keys for x in _parse(space["spaces"][key], value[key], f"{name}.{key}")
        ]
    shape = space.get("shape", [])
    numbers = [value]
    for length in shape:
        if not all(isinstance(row, list) and len(row) == length for row in numbers):
            raise InvalidError(f"{name}: expected a list of shape {shape}")
        numbers = [x for row in numbers for x in row]
    if not all(type(x) in (int, float) and abs(x) <= LARGEST_NUMBER for x in numbers):
        wanted = f"finite numbers in the shape {shape}" if shape else "one finite number"
        raise InvalidError(f"{name}: expected {wanted}, within ±{LARGEST_NUMBER:g}")
    if kind != "Box":
        for number, choices in zip(numbers, _choices(space), strict=True):
            choices = choices or range(2)
            if number != int(number) or int(number) not in choices:
                raise InvalidError(
                    f"{name}: {number} is not an integer from {choices[0]} to {choices[-1]}"
                )
    return numbers


class Observations:
    """An observation is first `size` plain numbers, then `width` features with one-hot choices."""

    def __init__(self, description: Description) -> None:
        self.description = description
        leaves = list(_leaves(description))
        self._paths = [path for path, _ in leaves]
        choices = [options for _, leaf in leaves for options in _choices(leaf)]
        self.size = len(choices)
        self.width = sum(len(options) if options else 1 for options in choices)
        if self.width > MAX_FEATURES:
            raise InvalidError(f"it has {self.width} features, and the limit is {MAX_FEATURES}")
        columns = [(i, value) for i, options in enumerate(choices) for value in options or [None]]
        self.one_hot = np.array([value is not None for _, value in columns])
        self._sources = np.array([source for source, _ in columns])
        self._values = np.array([value or 0 for _, value in columns], np.float32)
        self._plain = not self.one_hot.any()

    def numbers(self, observation: Any) -> np.ndarray:
        """The numbers of an environment's own observation."""
        if self._paths == [()]:
            return np.asarray(observation, np.float32).ravel()
        parts = []
        for path in self._paths:
            part = observation
            for key in path:
                part = part[key]
            parts.append(np.ravel(part))
        return np.concatenate(parts, dtype=np.float32)

    def stack(self, observations: Sequence[Any]) -> np.ndarray:
        """The numbers [n, size] of n of an environment's own observations."""
        rows = observations if self._paths == [()] else [self.numbers(o) for o in observations]
        return np.array(rows, np.float32).reshape(len(rows), self.size)

    def parse(self, value: Any, name: str = "observation") -> list[float]:
        """The numbers of an observation sent as JSON."""
        return _parse(self.description, value, name)

    def features(self, xp: ModuleType, numbers: Any) -> Any:
        """[..., size] to [..., width], in the order of `gymnasium.spaces.flatten`."""
        if self._plain:
            return numbers
        picked = numbers if self.size == 1 else numbers[..., xp.asarray(self._sources)]
        hits = (picked == xp.asarray(self._values)) * xp.ones(1, dtype=numbers.dtype)
        return hits if self.one_hot.all() else xp.where(xp.asarray(self.one_hot), hits, picked)


class Actions:
    """An action is one choice for each of its `parts`; a Box's numbers are cut into `bins` levels.

    Logits are [..., parts × options], with the options that a part lacks masked out, so a single
    categorical head serves every space.
    """

    def __init__(self, description: Description, bins: int = DEFAULT_BINS) -> None:
        self.description = description
        self.bins = bins
        kind = description["type"]
        if kind == "Box":
            low, high = (np.array(description[end], float).ravel() for end in ("low", "high"))
            if not np.isfinite([low, high]).all():
                raise InvalidError("a Box of actions needs finite bounds")
            grid = np.linspace(low, high, bins, axis=1)
            whole = np.issubdtype(description["dtype"], np.integer)
            levels: list[Any] = list(grid.round() if whole else grid)
        elif kind in ("Discrete", "MultiDiscrete"):
            levels = _choices(description)
        else:
            raise InvalidError(f"actions must be Discrete, MultiDiscrete or Box, not {kind}")
        self.counts = np.array([len(part) for part in levels])
        self.parts, self.options = len(levels), int(self.counts.max())
        self.width = self.parts * self.options
        if self.width > MAX_ACTION_CHOICES:
            raise InvalidError(f"it has {self.width} choices; the limit is {MAX_ACTION_CHOICES}")
        self.discrete = kind != "Box"
        self.shape = tuple(description.get("shape", ()))
        self.levels = np.zeros((self.parts, self.options), description.get("dtype", np.int64))
        for row, part in zip(self.levels, levels, strict=True):
            row[: len(part)] = part
        lacking = np.arange(self.options) >= self.counts[:, None]
        self._mask = np.where(lacking, -1e30, 0).astype(np.float32)
        self.uniform = (~lacking / self.counts[:, None]).astype(np.float32)
        self._part_index = np.arange(self.parts)

    def split(self, xp: ModuleType, logits: Any) -> Any:
        """Logits [..., width] as [..., parts, options], masked."""
        parts = logits.reshape(*logits.shape[:-1], self.parts, self.options)
        return parts + xp.asarray(self._mask)

    def probabilities(self, xp: ModuleType, logits: Any) -> Any:
        parts = self.split(xp, logits)
        odds = xp.exp(parts - xp.amax(parts, -1)[..., None])
        return odds / odds.sum(-1)[..., None]

    def choose(self, probabilities: np.ndarray, uniforms: np.ndarray | None) -> np.ndarray:
        """Choices [..., parts]: drawn with `uniforms` of that shape, or else the likeliest."""
        if uniforms is None:
            return probabilities.argmax(-1)
        passed = (probabilities.cumsum(-1) <= uniforms[..., None]).sum(-1)
        return np.minimum(passed, self.counts - 1)

    def values(self, choices: np.ndarray) -> list[Any] | np.ndarray:
        """Choices [n, parts] as the n actions that the environment takes."""
        values = self.levels[self._part_index, choices].reshape(-1, *self.shape)
        return values.tolist() if self.description["type"] == "Discrete" else values
