"""The API's process."""

import gc
import resource
import socket
import sys

import uvicorn

from api.app import create_app
from api.service import Service
from core.common.logs import log
from core.common.settings import Settings
from core.forks.server import ForkServer
from core.store.database import Database
from core.store.schema import migrate

OPEN_FILES = 10_240
"""The most that macOS grants, and enough for all who may wait."""


def _allow_more_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, OPEN_FILES)), hard))


def run_api(settings: Settings, listener: socket.socket) -> None:
    forks = ForkServer("api.app", listener)
    _allow_more_open_files()
    # A query lets go of the interpreter at each of torch's operations, and may then wait so long.
    sys.setswitchinterval(0.00002)
    migrate(Database(settings))
    service = Service(settings, forks)

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            service.watcher.close()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        create_app(service),
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    gc.freeze()  # or collections walk all that was imported, and requests wait for them
    gc.set_threshold(700, 10, 1_000)  # a full one also walks every waiting request, for nothing
    gc.enable()
    log.info("API listening on %s port %d", *listener.getsockname()[:2])
    Server(config).run([listener])
