"""A job's large values, each under a name. No database takes one of any size in one row."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from core.store.database import Database
from core.store.tables import pieces

PIECE_BYTES = 4 * 2**20
"""Of every piece but the last, which is shorter and so marks the end. It can never change."""


def cut(value: str, data: bytes) -> Iterator[dict[str, Any]]:
    for number, start in enumerate(range(0, len(data) + 1, PIECE_BYTES)):
        yield {"value": value, "number": number, "data": data[start : start + PIECE_BYTES]}


def read(db: Database, value: str) -> bytes | None:
    """None if there is no such value, or it is deleted meanwhile."""
    found: list[bytes] = []
    while not found or len(found[-1]) == PIECE_BYTES:
        piece = sa.select(pieces.c.data).filter_by(value=value, number=len(found))
        if not (rows := db.rows(piece)):
            return None
        found.append(rows[0].data)
    return b"".join(found)
