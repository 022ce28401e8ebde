"""How requests are read: every body is JSON whatever its content type, and nothing is ignored."""

import asyncio
import json
import math
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive

from api import limits
from api.problems import BusyError, ClientGoneError, TooLargeError
from core.common.errors import InvalidError, LimitError
from core.common.names import unique

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
SMALL_BYTES = 2**14
"""Parsing so much takes too little time to hold up other requests."""
TURN_SECONDS = 60


def _size(count: int) -> str:
    return f"{count // 2**20} MiB" if count >= 2**20 else f"{count // 2**10} KiB"


class Reader:
    """Bodies past `free` bytes take turns, so that only a few are in memory at once."""

    def __init__(self, limit: int, free: int, turns: int) -> None:
        self._limit, self._free, self._turns = limit, free, asyncio.Semaphore(turns)

    @asynccontextmanager
    async def read(self, receive: Receive) -> AsyncIterator[bytes]:
        body, more = bytearray(), True
        while more and len(body) <= self._free:
            more = await self._extend(body, receive)
        if len(body) <= self._free:
            yield bytes(body)
            return
        async with AsyncExitStack() as turn:
            try:
                async with asyncio.timeout(TURN_SECONDS):
                    await turn.enter_async_context(self._turns)
                    while more:
                        more = await self._extend(body, receive)
            except TimeoutError:
                raise BusyError(
                    f"a large body must have its turn and arrive in {TURN_SECONDS} s; try again"
                ) from None
            whole = bytes(body)
            del body
            yield whole

    async def _extend(self, body: bytearray, receive: Receive) -> bool:
        """Whether more is to come."""
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientGoneError("the client left")
        body += message.get("body", b"")
        if len(body) > self._limit:
            raise TooLargeError(f"the body is over the limit of {_size(self._limit)}")
        return message.get("more_body", False)


# More threads would only take the interpreter from `/act` for longer.
PARSER = CapacityLimiter(1)


async def parsing(size: int, parse: Callable[..., Any], *args: Any) -> Any:
    """Call `parse` on a body of this size, in a thread if it is large."""
    if size <= SMALL_BYTES:
        return parse(*args)
    return await to_thread.run_sync(parse, *args, limiter=PARSER)


def _check(value: Any, path: tuple[Any, ...] = ()) -> None:
    """Refuse what JSON parsers let through but no database or network can take."""
    if len(path) > limits.NESTING:
        raise RecursionError
    if isinstance(value, dict):
        for key, item in value.items():
            _check(key, path)
            _check(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            if not (type(item) is int or (type(item) is float and math.isfinite(item))):
                _check(item, (*path, index))
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidError(
            f"{'.'.join(map(str, path))}: a number must be finite, not NaN or infinity"
        )
    elif isinstance(value, str) and UNSTORABLE.search(value):
        raise InvalidError(
            f"{'.'.join(map(str, path))}: text must not hold NUL or a lone surrogate"
        )


def _yielding_float(text: str) -> float:
    """Other threads can run at a call in Python, and a megabyte of numbers takes 20 ms in C."""
    return float(text)


def parse_json(body: bytes) -> Any:
    try:
        data = json.loads(body, object_pairs_hook=unique, parse_float=_yielding_float)
        _check(data)
    except RecursionError:
        raise LimitError(
            f"the body's nesting is over the limit of {limits.NESTING} levels"
        ) from None
    except InvalidError:
        raise
    except ValueError as error:
        raise InvalidError(f"the body is not JSON: {error}") from None
    return data


class _JsonRequest(Request):
    def __init__(self, request: Request, body: bytes, parsed: Any) -> None:
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        headers.append((b"content-type", b"application/json"))
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._body = body
        self._json = parsed


class StrictRoute(APIRoute):
    reader = Reader(limits.SPEC_BYTES, free=2**16, turns=4)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        accepted = [
            name
            for parameter in self.dependant.query_params
            for name in getattr(parameter.field_info.annotation, "model_fields", [parameter.alias])
        ]

        async def checked(request: Request) -> Response:
            for name, value in request.query_params.multi_items():
                if name not in accepted:
                    hint = ", ".join(accepted) or "none"
                    raise InvalidError(f"{name}: unknown query parameter. This route takes: {hint}")
                _check(value, (name,))
            _check(request.path_params)
            if not self.body_field:
                return await handle(request)
            async with self.reader.read(request.receive) as body:
                parsed = await parsing(len(body), parse_json, body or b"{}")
                return await handle(_JsonRequest(request, body or b"{}", parsed))

        return checked


class OpenRoute(StrictRoute):
    """It needs no token, so its bodies may not take the turns of those who have one."""

    reader = Reader(SMALL_BYTES, free=SMALL_BYTES, turns=0)
