"""Rows as tables, for a notebook or a terminal."""

import json
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, TypeVar

T = TypeVar("T")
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
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines) or "(none)"


def as_html(rows: Sequence[Row]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    head, *body = _cells(rows)
    lines = "".join(line("td", cells) for cells in body)
    # The classes keep a notebook from reading "$" in a name as mathematics.
    start = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{start}<thead>{line('th', head)}</thead><tbody>{lines}</tbody></table>" * bool(rows)


class Table(list[T]):
    """A list, of dicts or of jobs, studies or agents, that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        shown: list[Any] = self[:SHOWN_ROWS]
        rows = [each if isinstance(each, dict) else each.row() for each in shown]
        count = f"{len(shown)} of {len(self):,}" if len(self) > SHOWN_ROWS else len(self)
        return f"{as_html(rows)}<p>Rows: {count}</p>"
