"""Slow work for clients, done in a few processes so that it never holds up other requests."""

import ctypes
import os
import pkgutil
from typing import Any

import anyio
from anyio import to_process

from api.limits import ROLLOUT_SECONDS
from core.algorithms import load_agent
from core.common.errors import EnvError, LimitError

PROCESSES = 2
NICENESS = 5


def _call(function: str, stored: bytes, *args: Any) -> Any:
    os.nice(max(0, NICENESS - os.nice(0)))
    # Replies travel over standard output, where a simulator may print too.
    replies = os.dup(1)
    os.dup2(2, 1)
    try:
        return pkgutil.resolve_name(function)(load_agent(stored), *args)
    finally:
        ctypes.CDLL(None).fflush(None)  # or C's buffer would spill among them later
        os.dup2(replies, 1)
        os.close(replies)


class Pool:
    def __init__(self) -> None:
        self._limiter = anyio.CapacityLimiter(PROCESSES)

    async def run(self, function: str, stored: bytes, *args: Any) -> Any:
        """Call `module:function` on a stored agent. By name, so that the API need not import it."""
        try:
            async with self._limiter:
                with anyio.fail_after(ROLLOUT_SECONDS):
                    return await to_process.run_sync(
                        _call, function, stored, *args, cancellable=True
                    )
        except TimeoutError:
            raise LimitError(
                f"it took over the limit of {ROLLOUT_SECONDS} s; ask for fewer episodes"
            ) from None
        except anyio.BrokenWorkerProcess:
            raise EnvError("the environment crashed the process that ran it") from None
