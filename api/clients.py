"""Clients that come, wait and leave, in any number."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from starlette.types import Receive

from api.problems import ClientGoneError

GAP_SECONDS = 0.002
_DOOR = asyncio.Lock()


async def single_file() -> None:
    """Let a crowd of requests on one by one, with gaps in which `/act` passes them."""
    gap = GAP_SECONDS if _DOOR.locked() else 0
    async with _DOOR:
        await asyncio.sleep(gap)


async def while_connected[T](receive: Receive, work: Coroutine[Any, Any, T]) -> T:
    """Work that waits ends when its client leaves, and frees what it held."""

    async def leave() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        await single_file()

    working, leaving = asyncio.create_task(work), asyncio.create_task(leave())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        raise ClientGoneError("the client left")
    finally:
        working.cancel()
        leaving.cancel()
