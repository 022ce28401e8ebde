"""Routes for those who run the service, and for signing a browser in."""

from collections.abc import Callable

import anyio
from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import Field

from api.bodies import OpenRoute, StrictRoute
from api.problems import UnauthorizedError, UnavailableError
from api.schemas import Reply
from api.service import ServiceDep
from core.common.model import Model
from core.store import sign_ins

open_router = APIRouter(tags=["operations"], route_class=OpenRoute)
router = APIRouter(tags=["operations"], route_class=StrictRoute)

PING_SECONDS = 3
PINGERS = anyio.CapacityLimiter(8)
"""Threads of their own, or a busy API would blame the database."""


class Health(Reply):
    status: str = "ok"


class SignInCode(Model):
    code: str = Field(max_length=200)


class Token(Reply):
    token: str


async def _ping(part: str, ping: Callable[[], None]) -> None:
    try:
        with anyio.fail_after(PING_SECONDS):
            await anyio.to_thread.run_sync(ping, abandon_on_cancel=True, limiter=PINGERS)
    except Exception:
        raise UnavailableError(f"the {part} does not answer") from None


@open_router.get("/healthz")
async def health() -> Health:
    """The process lives."""
    return Health()


@open_router.get("/readyz")
async def readiness(service: ServiceDep) -> Health:
    """The database and the broker answer."""
    await _ping("database", service.db.ping)
    await _ping("broker", service.doorbell.ping)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def prometheus_metrics(service: ServiceDep) -> PlainTextResponse:
    return PlainTextResponse(service.monitor.text(), media_type=CONTENT_TYPE_LATEST)


@router.post("/v1/sign-in-codes", status_code=201)
def issue_sign_in_code(service: ServiceDep) -> SignInCode:
    """A code for the dashboard link `/#code=CODE`. It works once, within 15 minutes."""
    return SignInCode(code=sign_ins.issue(service.db))


@open_router.post("/sign-in")
def sign_in(request: SignInCode, service: ServiceDep) -> Token:
    """Trade a sign-in code for the token."""
    if not sign_ins.redeem(service.db, request.code):
        raise UnauthorizedError("the link is used or too old; `reins dashboard` prints a new one")
    return Token(token=service.token)
