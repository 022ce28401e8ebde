"""What every request passes first: the token check and the stopwatch."""

import hmac
import time

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.problems import UnauthorizedError, describe

GUARDED = ("/v1", "/metrics")
REFUSAL = "send the header 'Authorization: Bearer TOKEN'; `reins token` prints the token"


class Gate:
    def __init__(self, app: ASGIApp, token: str, request_seconds: Histogram) -> None:
        self.app = app
        self._token = token.encode()
        self._request_seconds = request_seconds
        self._stopwatches: dict[tuple[str, int], Histogram] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = time.perf_counter()
        # Not by a redirect, which behind a proxy would name the wrong scheme.
        scope["path"] = scope["path"].rstrip("/") or "/"

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                key = (getattr(scope.get("route"), "name", "none"), message["status"])
                if key not in self._stopwatches:
                    self._stopwatches[key] = self._request_seconds.labels(*key)
                self._stopwatches[key].observe(time.perf_counter() - started)
            await send(message)

        if scope["path"].startswith(GUARDED) and not self._admits(scope):
            return await describe(UnauthorizedError(REFUSAL))(scope, receive, timed)
        await self.app(scope, receive, timed)

    def _admits(self, scope: Scope) -> bool:
        for name, value in scope["headers"]:
            if name == b"authorization":
                scheme, _, token = value.strip().partition(b" ")
                return scheme.lower() == b"bearer" and hmac.compare_digest(
                    token.strip(), self._token
                )
        return False
