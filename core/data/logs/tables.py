"""A table with a row for each step."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from core.common.errors import InvalidError
from core.data.logs import cells, limits
from core.data.logs.cells import BadCellError, Keys, Words
from core.data.logs.columns import Columns, Layout, plain
from core.data.logs.files import Table
from core.data.logs.source import Reading, Source, Spread
from core.envs.observations import VECTOR, Arrays
from core.envs.spaces import Description

FEW_CHOICES = 20
"""An action of whole numbers is a choice if it has at most so many, and otherwise an amount."""
LARGEST_WHOLE = 2**24
"""Beyond it, a float32 cannot tell one whole number from the next."""


class TableSource(Source):
    def __init__(self, table: Table, layout: Layout) -> None:
        self.format = "csv" if table.delimiter else "parquet"
        self._table, self._columns = table, Columns.find(table.header, layout)
        columns = self._columns
        limits.require_size(table.rows, len(columns.observations) + len(columns.actions))
        self._keys, self._words = Keys(), self._word_columns()
        self._mark = cells.MARKS[layout.decimal] if layout.decimal else self._decimal_mark()

    def _cells(self, places: list[int]) -> Iterator[dict[int, pa.Array]]:
        for batch in self._table.batches(places):
            if len(batch[0]):
                yield dict(zip(places, batch, strict=True))

    def _word_columns(self) -> dict[int, Words]:
        """The actions that start with words. Among numbers, a word is more likely a slip."""
        found = {}
        for place, column in next(self._cells(self._columns.actions), {}).items():
            if cells.is_text(column) and self._columns.kinds.get(place) != "amount":
                words = cells.text(column)
                misses = min(cells.readable(words, mark).null_count for mark in ".,")
                lettered = sum(any(map(str.isalpha, word)) for word in words[:1000].to_pylist())
                if misses and (place in self._columns.kinds or 2 * lettered > len(words[:1000])):
                    found[place] = Words()
        return found

    def _decimal_mark(self) -> str:
        columns, episode = self._columns, self._columns.singles.get("episode")
        places = [p for p in columns.used if p != episode and p not in self._words]
        texts = (
            (columns.header[place], cells.text(column))
            for batch in self._cells(places)
            for place, column in batch.items()
            if cells.is_text(column)
        )
        return cells.decimal_mark(texts, self._table.delimiter)

    def batches(self) -> Iterator[Arrays]:
        columns, before = self._columns, 0
        for batch in self._cells(columns.used):
            steps = {
                role: self._read(batch, at, before, role) for role, at in columns.singles.items()
            }
            for name, places in ((VECTOR, columns.observations), ("action", columns.actions)):
                steps[name] = np.column_stack(
                    [self._read(batch, at, before, name) for at in places]
                )
            before += len(steps["reward"])
            yield steps

    def _read(self, batch: dict[int, pa.Array], place: int, before: int, role: str) -> np.ndarray:
        name = self._columns.header[place]
        try:
            if role == "episode":
                return self._keys.codes(batch[place])
            if words := self._words.get(place):
                codes = words.codes(batch[place])
                limits.require(len(words.spellings), limits.CHOICES, f"words in '{name}'")
                return codes
            return _checked(cells.numbers(batch[place], self._mark), role)
        except BadCellError as bad:
            row = self._table.row_number(before + bad.index)
            raise InvalidError(f"row {row}, column '{name}': {bad.fault}; mend it") from None
        except pa.ArrowException:
            raise InvalidError(
                f"the column '{name}' holds {batch[place].type}; give each number its own column"
            ) from None

    def reading(self, observations: list[Spread], actions: list[Spread]) -> Reading:
        columns, notes = self._columns, list[str]()
        seen = [
            self._observation(*each)
            for each in zip(columns.observations, observations, strict=True)
        ]
        done = [self._action(*each, notes) for each in zip(columns.actions, actions, strict=True)]
        names = [column["name"] for column, _ in seen]
        spaces = [_joined([space for _, space in group]) for group in (seen, done)]
        if len(done) == 1 and done[0][0]["kind"] == "choice":
            spaces[1] = done[0][1]
        others = {role: columns.header[place] for role, place in columns.singles.items()}
        return Reading(
            spaces[0] | {"names": names},
            spaces[1],
            [column for column, _ in seen],
            [column for column, _ in done],
            others | {"unused": columns.unused},
            notes,
        )

    def _observation(self, place: int, spread: Spread) -> tuple[dict[str, Any], Description]:
        name, kind = self._columns.header[place], self._columns.kinds.get(place, "amount")
        if kind == "amount":
            return {"name": name, "kind": kind}, _box("float32", None, None)
        if not spread.whole:
            raise InvalidError(f"choices: the observation '{name}' must be whole numbers")
        return {"name": name, "kind": kind}, _discrete(spread.high - spread.low + 1, spread.low)

    def _action(self, place: int, spread: Spread, notes: list[str]) -> tuple[dict, Description]:
        name, given, count = (
            self._columns.header[place],
            self._columns.kinds.get(place),
            len(spread.values),
        )
        if words := self._words.get(place):
            codes = sorted(range(count), key=lambda code: plain(words.spellings[code]))
            labels: list[Any] = [words.spellings[code] for code in codes]
            return {"name": name, "kind": "choice", "codes": codes}, _discrete(count, 0, labels)
        kind = given or ("choice" if spread.whole and count <= FEW_CHOICES else "amount")
        if spread.whole and not given:
            taken, other = ("a choice", "amounts") if kind == "choice" else ("an amount", "choices")
            notes.append(
                f"The action '{name}' is whole numbers from {spread.low:g} to {spread.high:g}, and"
                f" was taken as {taken}. If it is not, upload again with {other}={name}."
            )
        if kind == "amount":
            dtype = "int64" if spread.whole else "float32"
            return {"name": name, "kind": kind}, _box(dtype, spread.low, spread.high)
        limits.require(count, limits.CHOICES, f"choices in '{name}'")
        if max(-spread.low, spread.high) > LARGEST_WHOLE:
            raise InvalidError(
                f"the choices in '{name}' are too long to be kept as numbers; put a letter in each"
            )
        if spread.whole and spread.high - spread.low == count - 1:
            return {"name": name, "kind": kind}, _discrete(count, spread.low)
        labels = [int(x) if spread.whole else float(str(x)) for x in spread.values]
        column = {"name": name, "kind": kind, "codes": spread.values.tolist()}
        return column, _discrete(count, 0, labels)


def _checked(values: np.ndarray, role: str) -> np.ndarray:
    if role in ("terminated", "truncated"):
        for index in np.flatnonzero((values != 0) & (values != 1))[:1]:
            raise BadCellError(index, f"{values[index]:g} is not true, false, 1 or 0")
    for index in np.flatnonzero(values < 0)[:1] if role == "cost" else ():
        raise BadCellError(index, f"a cost cannot be negative, as {values[index]:g} is")
    return values


def _box(dtype: str, low: float | None, high: float | None) -> Description:
    return {"type": "Box", "shape": [], "dtype": dtype, "low": low, "high": high}


def _discrete(count: float, start: float, labels: list[Any] | None = None) -> Description:
    space = {"type": "Discrete", "n": int(count), "start": int(start)}
    return space | {"labels": labels} if labels else space


def _joined(parts: list[Description]) -> Description:
    """In JSON, a list in the columns' order."""
    if len({part.get("dtype") for part in parts}) == 1 and parts[0]["type"] == "Box":
        ends = {end: [part[end] for part in parts] for end in ("low", "high")}
        return parts[0] | {"shape": [len(parts)], **ends}
    return {"type": "Tuple", "spaces": parts}
