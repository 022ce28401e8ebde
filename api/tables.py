"""CSV that a spreadsheet opens as data, never as formulas."""

import csv
import io
from collections.abc import Iterable
from types import NoneType
from typing import Any

from fastapi import Response

from core.common.jsontext import dumps

CSV_REPLY: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/csv": {"schema": {"type": "string"}}}}
}
PLAIN = {int, float, NoneType}


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return dumps(value)
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def csv_reply(
    rows: Iterable[dict[str, Any]], name: str, first_columns: Iterable[str] = ()
) -> Response:
    rows = list(rows)
    columns = dict.fromkeys(first_columns) | {key: None for row in rows for key in row}
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows(
        [v if type(v) in PLAIN else _cell(v) for v in map(row.get, columns)] for row in rows
    )
    return attachment(text.getvalue(), f"{name}.csv", "text/csv")


def attachment(content: str | bytes, filename: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return Response(content, headers=headers, media_type=media_type)
