"""Every error as an RFC 9457 problem document."""

import json
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from core.common import errors
from core.common.logs import log
from core.common.model import explain
from core.store.database import UNAVAILABLE

MEDIA_TYPE = "application/problem+json"


class TooLargeError(errors.ReinsError):
    code = "body_too_large"


class UnauthorizedError(errors.ReinsError):
    code = "unauthorized"


class UnavailableError(errors.ReinsError):
    code = "unavailable"


class BusyError(errors.ReinsError):
    code = "busy"


class ClientGoneError(errors.ReinsError):
    code = "request_timeout"


STATUSES: dict[type[Exception], int] = {
    UnauthorizedError: 401,
    errors.NotFoundError: 404,
    ClientGoneError: 408,
    errors.ConflictError: 409,
    TooLargeError: 413,
    errors.QueueFullError: 429,
    BusyError: 429,
    UnavailableError: 503,
    errors.ReinsError: 422,
}
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "30"},
    503: {"Retry-After": "2"},
}


class Problem(BaseModel):
    type: str
    title: str
    status: int
    code: str
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {
        "description": meaning,
        "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    for status, meaning in (
        ("4XX", "The request cannot be met. `detail` says why, and how to mend it."),
        (503, "The database or broker does not answer. Try again."),
    )
}


def problem(status: int, code: str, detail: str, headers: Any = None) -> Response:
    title = HTTPStatus(status).phrase
    detail = detail[:2000].encode(errors="replace").decode()  # it may quote a lone surrogate
    body = {"type": "about:blank", "title": title, "status": status, "code": code, "detail": detail}
    return Response(json.dumps(body), status, headers or HEADERS.get(status), MEDIA_TYPE)


def unavailable(error: BaseException) -> UnavailableError:
    log.warning("the database is unavailable: %s", getattr(error, "orig", error))
    return UnavailableError("the database does not answer or its disk is full; try again shortly")


def describe(error: Exception) -> Response:
    match error:
        case BusyError():
            # An open connection would hold one of the files that the limit is there to spare.
            return problem(429, error.code, str(error), {"Retry-After": "2", "Connection": "close"})
        case errors.ReinsError():
            status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
            return problem(status, error.code, str(error))
        case RequestValidationError():
            # Each place starts with "body" or "query", which a user has no need of.
            faults = [fault | {"loc": fault["loc"][1:]} for fault in error.errors()]
            return problem(422, errors.InvalidError.code, explain(faults))
        case ValidationError():
            return problem(422, errors.InvalidError.code, explain(error.errors()))
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return problem(error.status_code, code, error.detail, error.headers)
    if isinstance(error, UNAVAILABLE):
        return describe(unavailable(error))
    return problem(500, "internal_error", "a fault in Reins; the server's log has the cause")


def answer_with_problems(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return describe(error)

    known = (
        errors.ReinsError,
        RequestValidationError,
        ValidationError,
        HTTPException,
        *UNAVAILABLE,
    )
    for kind in (*known, Exception):
        app.add_exception_handler(kind, handle)
