"""Actions, from a policy's rows of numbers to an environment's own values."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.common.errors import InvalidError
from core.envs.spaces import Description, children, choices, leaves

MAX_OUTPUTS = 4_096
MASK = "action_mask"


@dataclass(frozen=True)
class Leaf:
    """One of the spaces in a Tuple or a Dict, or the whole space if it is neither."""

    columns: slice
    """Its place among the discrete parts or, if it is continuous, among those."""
    continuous: bool
    shape: tuple[int, ...]
    dtype: np.dtype
    scalar: bool
    labels: list[Any] | None
    """What a Discrete's options stand for, where they came from a table."""


class Actions:
    """A row has the index chosen for each of the discrete `parts`, then the `continuous` numbers.

    Those are scaled so that their bounds are ±1, and are clipped only on their way out. With
    `bins`, each number of a Box is a discrete part instead.
    """

    def __init__(self, description: Description, bins: int | None = None) -> None:
        self.description, self.bins = description, bins
        self.leaves: list[Leaf] = []
        levels: list[Any] = []
        bounds: list[Any] = []
        maskable: list[bool] = []
        for _, leaf in leaves(description):
            kind, shape = leaf["type"], tuple(leaf.get("shape", ()))
            dtype = np.dtype(leaf.get("dtype", np.int8 if kind == "MultiBinary" else np.int64))
            continuous = kind == "Box" and not bins
            group = bounds if continuous else levels
            first = len(group)
            group += _bounds(leaf) if continuous else _levels(leaf, bins or 0)
            maskable += [kind != "Box"] * (len(levels) - len(maskable))
            columns = slice(first, len(group))
            self.leaves.append(
                Leaf(columns, continuous, shape, dtype, kind == "Discrete", leaf.get("labels"))
            )

        self.counts = np.array([len(part) for part in levels], int)
        self.parts, self.options = len(levels), int(self.counts.max(initial=0))
        self.continuous = len(bounds)
        self.size = self.parts + self.continuous
        self.logits = self.parts * self.options
        self.width = self.logits + self.continuous
        """A network's outputs: `options` logits for each part, then a mean for each number."""
        if self.width > MAX_OUTPUTS:
            raise InvalidError(f"it has {self.width} choices; the limit is {MAX_OUTPUTS}")
        self.levels = np.zeros((self.parts, self.options))
        self.offered = np.arange(self.options) < self.counts[:, None]
        """[part, option]: whether the part has that many options."""
        self.levels[self.offered] = [level for part in levels for level in part]
        self.maskable = np.array(maskable, bool)
        self.mask_size = int(self.counts[self.maskable].sum())

        self.low, self.high = np.reshape(bounds, (-1, 2)).T
        bounded = np.isfinite(self.high - self.low)
        low, high = (np.where(bounded, end, 0) for end in (self.low, self.high))
        self.scale = np.where(bounded, (high - low) / 2, 1)
        self.centre = np.where(bounded, (high + low) / 2, np.clip(0, self.low + 1, self.high - 1))
        self._first = (
            None
            if "labels" in description or description["type"] != "Discrete"
            else description["start"]
        )
        self.places = np.concatenate(
            [np.r_[leaf.columns] + self.parts * leaf.continuous for leaf in self.leaves]
        )
        """For each of an action's numbers, in the order of its space: its column in a row."""
        self._part_index = np.arange(self.parts)

    def same_as(self, other: Actions) -> bool:
        """Whether each row stands for the same numbers in both."""
        names = ("counts", "levels", "low", "high")
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def values(self, rows: Any, plain: bool = False) -> list[Any]:
        """The actions that the environment takes or, if `plain`, the same for JSON."""
        if self._first is not None:  # the usual case, at every step and every query
            return [self._first + int(choice) for (choice,) in rows]
        (chosen, amounts), found = self._scaled(np.asarray(rows)), []
        for leaf in self.leaves:
            values = (amounts if leaf.continuous else chosen)[:, leaf.columns]
            values = values.round() if leaf.continuous and leaf.dtype.kind != "f" else values
            values = values.astype(leaf.dtype).reshape(-1, *leaf.shape)
            values = np.array(leaf.labels, object)[values] if leaf.labels else values
            found.append(
                values.tolist()
                if plain or leaf.scalar
                else [values[i, ...] for i in range(len(rows))]
            )
        if "spaces" not in self.description:
            return found[0]
        return [_nested(self.description, iter(parts)) for parts in zip(*found, strict=True)]

    def _scaled(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chosen, amounts = rows[:, : self.parts], rows[:, self.parts :]
        if self.parts:
            chosen = self.levels[self._part_index, chosen.astype(int)]
        if self.continuous:
            amounts = (self.centre + self.scale * amounts).clip(self.low, self.high)
        return chosen, amounts

    def numbers(self, rows: np.ndarray) -> np.ndarray:
        """The `values`, as numbers in the order of the space."""
        chosen, amounts = self._scaled(rows)
        for leaf in self.leaves:
            if leaf.continuous and leaf.dtype.kind != "f":
                amounts[:, leaf.columns] = amounts[:, leaf.columns].round()
        return np.hstack([chosen, amounts])[:, self.places]

    def rows(self, numbers: np.ndarray) -> np.ndarray:
        """The other way round, where no Box is cut into bins."""
        origins = np.append(self.levels[:, :1], self.centre)
        scales = np.append(np.ones(self.parts), np.where(self.scale > 0, self.scale, 1))
        return ((numbers[:, self.places.argsort()] - origins) / scales).astype(np.float32)

    def mask(self, given: Any) -> np.ndarray:
        """A mask as flags, with its parts end to end. Raises ValueError."""
        flags = _end_to_end(given)
        if not self.mask_size:
            raise ValueError("the actions have no discrete choices to mask; leave it out")
        if len(flags) != self.mask_size or ((flags != 0) & (flags != 1)).any():
            raise ValueError(f"expected {self.mask_size} flags, a 0 or 1 for each choice")
        counts = self.counts[self.maskable]
        if not np.logical_or.reduceat(flags, counts.cumsum() - counts).all():
            raise ValueError("it allows no action; allow at least one choice of each part")
        return flags.astype(bool)


def _end_to_end(mask: Any) -> np.ndarray:
    parts = [mask[key] for key in sorted(mask)] if isinstance(mask, dict) else mask
    if isinstance(parts, list | tuple) and not all(map(np.isscalar, parts)):
        return np.concatenate([_end_to_end(part) for part in parts])
    return np.ravel(parts)


def _bounds(box: Description) -> list[Any]:
    """The (low, high) of each number."""
    low, high = (
        np.broadcast_to(np.array(box[end], float), box["shape"]) for end in ("low", "high")
    )
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    return list(zip(low.ravel(), high.ravel(), strict=True))


def _levels(leaf: Description, bins: int) -> list[Any]:
    """The values that each number can take."""
    match leaf["type"]:
        case "Text":
            raise InvalidError("Text actions are not supported")
        case "MultiBinary":
            return [range(2)] * math.prod(leaf["shape"])
        case "Box":
            bounds = np.array(_bounds(leaf))
            if not np.isfinite(bounds).all():
                raise InvalidError("only a Box with finite bounds can be cut into bins")
            grid = np.linspace(bounds[:, 0], bounds[:, 1], bins, axis=1)
            return list(grid.round() if np.issubdtype(leaf["dtype"], np.integer) else grid)
    return choices(leaf)


def _nested(space: Description, values: Iterator[Any]) -> Any:
    if "spaces" not in space:
        return next(values)
    parts = {key: _nested(part, values) for key, part in children(space).items()}
    return tuple(parts.values()) if space["type"] == "Tuple" else parts
