"""Rows as tables, for a notebook or a terminal."""

import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import islice
from typing import Any

Row = dict[str, Any]

SHOWN_ROWS = 60


def exactly(value: Any) -> str:
    """A setting as it was given. A name must not be able to steer a terminal."""
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in written)


def text(value: Any) -> str:
    """A figure, rounded to be read."""
    if value is None:
        return "-"
    if isinstance(value, dict) and "mean" in value:
        low, high = value.get("ci95") or (None, None)
        return text(value["mean"]) + (f" [{text(low)}, {text(high)}]" if low != high else "")
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return exactly(value)


def _cells(rows: Sequence[Row]) -> list[list[str]]:
    columns = list({name: None for row in rows for name in row})
    return [[*map(text, columns)], *([text(row.get(name)) for name in columns] for row in rows)]


def as_text(rows: Sequence[Row]) -> str:
    """Plain columns that are never cut short, so that ids can be copied."""
    head, *body = _cells(rows)
    lines = [[name.upper() for name in head], *body]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = ("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)
    return "\n".join(padded) or "(none)"


def as_html(rows: Sequence[Row]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    head, *body = _cells(rows)
    lines = "".join(line("td", cells) for cells in body)
    # The classes keep a notebook from reading "$" in a name as mathematics.
    start = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{start}<thead>{line('th', head)}</thead><tbody>{lines}</tbody></table>" * bool(rows)


def _first_as_html(items: Sequence[Any]) -> str:
    first = items[: SHOWN_ROWS + 1]
    rows = [each if isinstance(each, dict) else each.row() for each in first[:SHOWN_ROWS]]
    note = f"The first {SHOWN_ROWS} rows." if len(first) > SHOWN_ROWS else f"Rows: {len(first)}."
    return f"{as_html(rows)}<p>{note}</p>"


class Table[T](list[T]):
    """A list, of dicts or of jobs or agents, that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        return _first_as_html(self)


class Listing[T](Sequence[T]):
    """What the server lists. Its pages are asked for as far as it is read."""

    def __init__(self, items: Iterator[T]) -> None:
        self._unread, self._read = items, list(islice(items, 1))  # a refusal comes at once
        self._fault: BaseException | None = None

    def _first(self, count: int | None) -> list[T]:
        """At least so many, as far as there are any, or with None all."""
        if self._fault:  # it would otherwise seem to end where it broke off
            raise self._fault
        try:
            self._read += islice(self._unread, count and max(0, count - len(self._read)))
        except BaseException as fault:
            self._fault = fault
            raise
        return self._read

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return self._first(index + 1 if index >= 0 else None)[index]
        forwards = min(index.start or 0, index.stop or 0, index.step or 1) >= 0
        return Table(self._first(index.stop if forwards else None)[index])

    def __len__(self) -> int:
        return len(self._first(None))

    def __bool__(self) -> bool:
        return bool(self._read)

    def __repr__(self) -> str:
        more = ["..."] if self[SHOWN_ROWS : SHOWN_ROWS + 1] else []
        return f"[{', '.join([*map(repr, self[:SHOWN_ROWS]), *more])}]"

    def _repr_html_(self) -> str:
        return _first_as_html(self)
