"""Tables for people, JSON for scripts."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def text(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, dict) and "mean" in value:
        low, high = value.get("ci95") or (None, None)
        return text(value["mean"]) + (f" [{text(low)}, {text(high)}]" if low != high else "")
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # A job's name must not be able to steer the terminal.
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in written)


def print_table(rows: Iterable[dict[str, Any]], columns: Sequence[str] = ()) -> None:
    """Plain columns that are never cut short, so that ids can be copied."""
    rows = list(rows)
    columns = columns or list({key: None for row in rows for key in row})
    lines = [
        [text(c).upper() for c in columns],
        *([text(row.get(c)) for c in columns] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_fields(fields: dict[str, Any]) -> None:
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        print(f"{name:<{width}}  {text(value)}")
