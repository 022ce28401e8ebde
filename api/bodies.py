"""How requests are read: every body is JSON whatever its content type, and nothing is ignored."""

import json
import math
import re
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive

from api import limits
from api.problems import TooLargeError
from core.common.errors import InvalidError, LimitError
from core.common.names import unique

UNSTORABLE = re.compile("[\0\ud800-\udfff]")


async def read_body(receive: Receive, limit: int) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        body += message.get("body", b"")
        if len(body) > limit:
            raise TooLargeError(f"the body is over the limit of {limit // 2**20} MiB")
        if not message.get("more_body"):
            return bytes(body)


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
            _check(item, (*path, index))
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidError(
            f"{'.'.join(map(str, path))}: a number must be finite, not NaN or infinity"
        )
    elif isinstance(value, str) and UNSTORABLE.search(value):
        raise InvalidError(
            f"{'.'.join(map(str, path))}: text must not hold NUL or a lone surrogate"
        )


def parse_json(body: bytes) -> Any:
    try:
        data = json.loads(body, object_pairs_hook=unique)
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
    def __init__(self, request: Request, body: bytes) -> None:
        headers = [pair for pair in request.scope["headers"] if pair[0] != b"content-type"]
        headers.append((b"content-type", b"application/json"))
        super().__init__({**request.scope, "headers": headers}, request.receive)
        self._body = body
        self._json = parse_json(body)


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        accepted = [parameter.alias for parameter in self.dependant.query_params]

        async def checked(request: Request) -> Response:
            for name, value in request.query_params.multi_items():
                if name not in accepted:
                    hint = ", ".join(accepted) or "none"
                    raise InvalidError(f"{name}: unknown query parameter. This route takes: {hint}")
                _check(value, (name,))
            _check(request.path_params)
            if self.body_field:
                body = await read_body(request.receive, limits.SPEC_BYTES)
                request = _JsonRequest(request, body or b"{}")
            return await handle(request)

        return checked
