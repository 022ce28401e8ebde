"""The API, from a terminal."""

import json
from enum import IntEnum
from typing import Any, Self
from urllib.parse import quote, urlsplit

import httpx

from core.common.errors import ReinsError, SetupError
from core.common.settings import Settings

LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Exit(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    CANCELLED = 3
    UNREACHABLE = 4


class RefusedError(ReinsError):
    def __init__(self, message: str, exit: Exit) -> None:
        super().__init__(message)
        self.exit = exit


def path(*parts: str) -> str:
    """A path under /v1, in which an id that a user typed stays one segment."""
    return "/v1/" + "/".join(quote(part.strip(), safe="").replace(".", "%2E") for part in parts)


def route(id: str, *rest: str) -> str:
    """The path of a job or a study, whichever the id names."""
    return path("studies" if id.strip().startswith("study_") else "jobs", id, *rest)


class Client:
    def __init__(self, url: str, token: str, timeout: float = 300, direct: bool = False) -> None:
        self.url = url.rstrip("/")
        self._http = httpx.Client(
            base_url=self.url,
            headers={b"Authorization": f"Bearer {token}".encode()},
            timeout=httpx.Timeout(timeout, connect=5),
            trust_env=not direct,  # a proxy has no business seeing a local token
            verify=not self.url.startswith("http://"),  # loading certificates is slow
        )

    @classmethod
    def from_settings(cls) -> Self:
        settings = Settings.load()
        url = settings.url if "://" in settings.url else f"http://{settings.url}"
        local = urlsplit(url).hostname in LOOPBACK
        if not local and not settings.given_token:
            raise SetupError(f"set REINS_TOKEN to the token of the server at {url}")
        return cls(url, settings.token(), direct=local)

    def send(self, method: str, path: str, body: Any = None, **query: Any) -> httpx.Response:
        given = {name: value for name, value in query.items() if value is not None}
        # NaN goes through, so that the server's reply names its field.
        content = None if body is None else json.dumps(body)
        try:
            reply = self._http.request(method, path, content=content, params=given)
        except httpx.TransportError as error:
            message = f"no answer from {self.url} ({error}); start `reins serve` or set REINS_URL"
            raise RefusedError(message, Exit.UNREACHABLE) from None
        if reply.is_success:
            return reply
        problem = reply.headers.get("content-type") == "application/problem+json"
        detail = reply.json()["detail"] if problem else f"{self.url} answered {reply.status_code}"
        if reply.status_code == 401:
            detail = (
                "the token was refused; set REINS_TOKEN, or REINS_DATA_DIR as the server has it"
            )
        raise RefusedError(detail, Exit.UNREACHABLE if reply.is_server_error else Exit.BAD_INPUT)

    def get(self, path: str, **query: Any) -> Any:
        return self.send("GET", path, **query).json()

    def post(self, path: str, body: Any = None) -> Any:
        return self.send("POST", path, body).json()

    def items(self, path: str, limit: int, **query: Any) -> list[Any]:
        found: list[Any] = []
        after = None
        while len(found) < limit:
            page = self.get(path, limit=min(limit - len(found), 1000), after=after, **query)
            found += page["items"]
            if not (after := page["next"]):
                break
        return found

    def sign_in_link(self) -> str:
        return f"{self.url}/#code={self.post('/v1/sign-in-codes')['code']}"
