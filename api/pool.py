"""Users' code and all heavy work run in these processes, so that the API itself stays quick."""

import asyncio
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from pydantic import ValidationError
from starlette.types import Receive

from api.clients import while_connected
from api.problems import BusyError, UnavailableError, unavailable
from core.common.errors import EnvError, InvalidError, LimitError, ProcessLostError, ReinsError
from core.common.logs import log
from core.common.model import explain
from core.common.settings import Settings
from core.envs.blame import cause
from core.forks.fork import Fork
from core.forks.server import ForkServer
from core.store.database import UNAVAILABLE

PROCESSES, PROCESSES_A_LINE = 8, 2
CALLS, CALLS_A_LINE = 256, 64
IDLE_PROCESSES, IDLE_MEGABYTES = 3, 200
TICK_SECONDS = 0.1
CLOSING_SECONDS = 1


@dataclass
class _Call:
    function: Callable[..., Any]
    args: tuple[Any, ...]
    started: bool = False
    abandoned: threading.Event = field(default_factory=threading.Event)


class Pool:
    """Calls wait in lines, each of which may have only a share of the processes.

    A line is one kind of work on one environment, so one that hangs holds up no other.
    """

    def __init__(self, forks: ForkServer, settings: Settings) -> None:
        self._forks, self._settings = forks, settings
        self._threads = ThreadPoolExecutor(PROCESSES, "pool")
        self._calls: Counter[str] = Counter()
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(PROCESSES_A_LINE)
        )
        self._idle: deque[Fork] = deque()

    async def run[T](
        self, client: Receive, line: str, function: Callable[..., T], *args: Any, seconds: float = 0
    ) -> T:
        """Give `function(*args)`, unless the client leaves or the time, with waiting, runs out."""
        if self._calls[line] >= CALLS_A_LINE or self._calls.total() >= CALLS:
            raise BusyError(
                f"too many requests wait for {line}: the limit is {CALLS_A_LINE}, and {CALLS} for"
                " all kinds together; try again shortly"
            )
        call, seconds = _Call(function, args), seconds or self._settings.request_seconds
        self._calls[line] += 1
        try:
            async with asyncio.timeout(seconds):
                return await while_connected(client, self._in_turn(line, call))
        except TimeoutError:
            limit = f"the limit of {seconds:g} s (REINS_REQUEST_SECONDS)"
            if call.started:
                raise LimitError(
                    f"it took over {limit}; ask for less, or look for a hang"
                ) from None
            raise BusyError(f"it waited for {line} past {limit}; try again shortly") from None
        finally:
            call.abandoned.set()
            self._calls[line] -= 1

    def run_at_start[T](self, function: Callable[[], T]) -> T:
        return self._attend(_Call(function, ()))

    async def _in_turn(self, line: str, call: _Call) -> Any:
        async with self._turns[line]:
            return await asyncio.wrap_future(self._threads.submit(self._attend, call))

    def _attend(self, call: _Call) -> Any:
        call.started, fork, limit = True, self._take(), self._settings.max_job_memory_mb
        reusable = False
        try:
            fork.send((call.function, call.args))
            while not (reply := fork.receive(TICK_SECONDS)):
                if call.abandoned.is_set():
                    return None
                if fork.holds_over(limit):
                    raise LimitError(
                        f"it took over the limit of {limit} MB of memory (REINS_MAX_JOB_MEMORY_MB)"
                    )
            result, error = reply
            # After any other fault, there is no knowing what state the process is in.
            reusable = not error or isinstance(error, InvalidError)
            if error:
                raise error
            return result
        except ProcessLostError as loss:
            raise EnvError(f"the process that ran the environment {loss}") from None
        finally:
            if (
                reusable
                and len(self._idle) < IDLE_PROCESSES
                and not fork.holds_over(IDLE_MEGABYTES)
            ):
                self._idle.append(fork)
            else:
                fork.stop(CLOSING_SECONDS)

    def _take(self) -> Fork:
        with suppress(IndexError):
            while (fork := self._idle.pop()).ended or fork.frozen:
                fork.stop()
            return fork
        try:
            return self._forks.fork(_answer_calls)
        except ProcessLostError as error:
            raise UnavailableError(f"{error}; try again shortly") from None


def _answer_calls(pipe: Connection) -> None:
    while True:
        function, args = pipe.recv()
        try:
            pipe.send((function(*args), None))
        except (Exception, SystemExit) as error:
            pipe.send((None, _sendable(error)))


def _sendable(error: BaseException) -> Exception:
    match error:
        case ReinsError():
            return error
        case ValidationError():
            return InvalidError(explain(error.errors()))
        case SystemExit():
            return EnvError(f"the environment raised {cause(error)}")
    if isinstance(error, UNAVAILABLE):
        return unavailable(error)
    log.exception("a call in the pool raised")
    return RuntimeError("see the traceback above")
