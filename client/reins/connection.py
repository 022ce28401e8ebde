"""Requests to the API. Each is safe to repeat, so a lost one is sent again."""

import json
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from reins.discovery import find_token, find_url, is_local
from reins.errors import Error, UnavailableError
from reins.values import plain

PAGE_ITEMS = 1_000
FIRST_ITEMS = 100
"""Often only the first few are looked at."""
PAUSE_SECONDS = 0.5
PASSING = (502, 503, 504)
"""From a proxy in front of a server that restarts, or from a server that lacks its database."""


def path(*parts: str) -> str:
    """A path under /v1, in which an id that a user typed stays one segment."""
    if not all(part.strip() for part in parts):
        raise Error("invalid_request", "the id is empty")
    return "/v1/" + "/".join(quote(part.strip(), safe="").replace(".", "%2E") for part in parts)


class File:
    """A body that is read from its start each time that it is sent."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while data := file.read(2**20):
                yield data


class Connection:
    def __init__(self, url: str | None, token: str | None, timeout: float, patience: float) -> None:
        found = find_url(url)
        self.url, self.timeout, self.patience = str(found), timeout, patience
        self._reached = False
        self._http = httpx.Client(
            base_url=found,
            headers={b"Authorization": f"Bearer {find_token(token, found)}".strip().encode()},
            trust_env=not is_local(found),  # a proxy has no business seeing a local token
            verify=found.scheme == "https",  # loading certificates is slow
        )

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        query: dict[str, Any] | None = None,
        *,
        timeout: float | None = None,
        patience: float | None = None,
    ) -> httpx.Response:
        """`body` is sent as JSON, unless it is a `File`."""
        headers = {"Idempotency-Key": secrets.token_hex(16)} if method == "POST" else {}
        if isinstance(body, File):
            headers["Content-Length"] = str(body.path.stat().st_size)
        elif body is not None:
            body = json.dumps(body, default=plain)  # with NaN, so that the reply names its field
        request = self._http.build_request(
            method,
            path,
            content=body,
            params={name: value for name, value in (query or {}).items() if value is not None},
            headers=headers,
            timeout=httpx.Timeout(timeout or self.timeout, connect=5),
        )
        deadline = time.monotonic() + (self.patience if patience is None else patience)
        repeated = False
        while True:
            try:
                reply = self._try(request)
                break
            except UnavailableError:
                # A server that never answered was most likely never started.
                if not self._reached or time.monotonic() + PAUSE_SECONDS > deadline:
                    raise
            repeated = True
            time.sleep(PAUSE_SECONDS)
        if reply.is_success or (repeated and method == "DELETE" and reply.status_code == 404):
            return reply
        raise Error(*self._problem(reply))

    def _try(self, request: httpx.Request) -> httpx.Response:
        try:
            reply = self._http.send(request)
        except httpx.TransportError as error:
            self._reached |= not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            detail = f"no answer from {self.url} ({error}); start `reins serve` or set REINS_URL"
            raise UnavailableError("unavailable", detail) from None
        self._reached = True
        if reply.status_code in PASSING:
            raise UnavailableError("unavailable", self._problem(reply)[1])
        if reply.status_code == 429 and (problem := self._problem(reply))[0] == "busy":
            raise UnavailableError(*problem)
        return reply

    def _problem(self, reply: httpx.Response) -> tuple[str, str]:
        if reply.headers.get("content-type") != "application/problem+json":
            code = "internal_error" if reply.is_server_error else "bad_setup"
            return code, f"{self.url} answered {reply.status_code}"
        problem = reply.json()
        if reply.status_code == 401:
            mend = "set REINS_TOKEN, or REINS_DATA_DIR as the server has it"
            return problem["code"], f"the token was refused; {mend}"
        return problem["code"], problem["detail"]

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, query=query).json()

    def post(self, path: str, body: Any = None) -> Any:
        return self.send("POST", path, body).json()

    def items(
        self, path: str, limit: int | None = None, page_items: int = PAGE_ITEMS, **query: Any
    ) -> Iterator[dict[str, Any]]:
        """Up to `limit` items of a list, through as many pages as that takes."""
        size = min(FIRST_ITEMS, page_items)
        while limit is None or limit > 0:
            page = self.get(path, limit=min(limit or size, size), **query)
            yield from page["items"]
            if page["next"] is None:
                return
            query["after"], size = page["next"], page_items
            limit = limit and limit - len(page["items"])

    def close(self) -> None:
        self._http.close()
