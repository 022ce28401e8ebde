"""A dataset's way in: spooled to a file, then read and stored by one of the pool's processes."""

import asyncio
import fcntl
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from anyio import CancelScope, to_thread
from fastapi import Request
from starlette.requests import ClientDisconnect

from api.agent_cache import own_database, recent_agent
from api.problems import BusyError, ClientGoneError, TooLargeError, UnavailableError
from core.common.settings import Settings
from core.data.logs.columns import Layout
from core.data.logs.limits import FILE_BYTES
from core.store import datasets
from core.store.database import Database
from core.store.jobs import Idempotency

AT_ONCE, SILENCE_SECONDS = 4, 60
WRITE_BYTES = 2**20


class Spool:
    """A file is locked while it is in use, so that one that a crash left can be told apart."""

    def __init__(self, settings: Settings) -> None:
        self._folder, self._turns = settings.data_dir / "uploads", asyncio.Semaphore(AT_ONCE)
        for path in self._folder.glob("*"):
            with suppress(OSError), path.open() as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[tuple[Path, str]]:
        """The body as a file, and its digest."""
        _require_size(int(request.headers.get("content-length") or 0))
        if self._turns.locked():
            raise BusyError(f"the limit is {AT_ONCE} uploads at once; try again shortly")
        async with self._turns:
            with _blaming_the_disk():
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=self._folder, buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                digest = hashlib.sha256(request.url.query.encode())

                def write(data: bytearray) -> None:
                    digest.update(data)
                    with _blaming_the_disk():
                        while data:
                            del data[: file.write(data)]

                async for data in _chunks(request):
                    await to_thread.run_sync(write, data)
                yield Path(file.name), digest.hexdigest()


@contextmanager
def _blaming_the_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"the data folder cannot hold the upload: {error.strerror}"
        ) from None


def _require_size(size: int) -> None:
    if size > FILE_BYTES:
        raise TooLargeError(f"the file is over the limit of {FILE_BYTES // 2**30} GiB")


async def _chunks(request: Request) -> AsyncIterator[bytearray]:
    stream, waiting, size = request.stream(), bytearray(), 0
    try:
        while chunk := await asyncio.wait_for(anext(stream), SILENCE_SECONDS):
            _require_size(size := size + len(chunk))
            waiting += chunk
            if len(waiting) >= WRITE_BYTES:
                yield waiting
                waiting = bytearray()
    except ClientDisconnect, TimeoutError:
        raise ClientGoneError("the upload was cut off") from None
    yield waiting


async def new_dataset(
    db: Database, name: str | None, request: Idempotency, fill: Callable[[str], Awaitable[dict]]
) -> str:
    """`fill` stores the parts under the id that it is given, and gives their summary."""
    dataset_id = await to_thread.run_sync(datasets.begin, db, name)
    try:
        summary = await fill(dataset_id)
        return await to_thread.run_sync(datasets.complete, db, dataset_id, summary, request)
    finally:
        with CancelScope(shield=True):
            await to_thread.run_sync(datasets.drop_unless_whole, db, dataset_id)


@contextmanager
def keeping(dataset_id: str) -> Iterator[Callable[[bytes], None]]:
    numbers = count()
    with own_database() as db:
        yield lambda data: datasets.add_part(db, dataset_id, next(numbers), data)


def store_file(dataset_id: str, path: Path, layout: Layout) -> dict[str, Any]:
    from core.data.logs.intake import take_in_file  # so that only the pool imports the readers

    with keeping(dataset_id) as keep:
        return take_in_file(path, layout, keep)


def store_rollouts(dataset_id: str, agent_id: str, *asked: Any) -> tuple[list, dict[str, Any]]:
    """`asked` is what `rollouts` takes after the agent. Gives the episodes too."""
    from core.agents.rollouts import as_log, rollouts
    from core.data.logs.intake import take_in

    agent, recorded = recent_agent(agent_id), list[Any]()
    source = as_log(agent, recorded, asked[3])  # first, since it refuses images
    played = rollouts(agent, *asked, recorded=recorded)
    with keeping(dataset_id) as keep:
        return played, take_in(source, keep)
