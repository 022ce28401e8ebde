"""Clients that come, wait and leave, in any number."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from starlette.types import Receive

from api.problems import ClientGoneError

T = TypeVar("T")

_DOOR = asyncio.Lock()


async def single_file() -> None:
    """Let one request on for each pass of the event loop, so that `/act` passes a crowd."""
    async with _DOOR:
        await asyncio.sleep(0)


async def while_connected(receive: Receive, work: Coroutine[Any, Any, T]) -> T:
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
