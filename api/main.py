"""The API's process."""

import gc
import socket
from contextlib import suppress

import uvicorn

from api.app import create_app
from api.service import Service
from core.common.errors import InvalidError
from core.common.logs import log
from core.common.settings import Settings
from core.envs.catalogue import registered
from core.envs.options import options_model
from core.store.database import Database
from core.store.schema import migrate


def run_api(settings: Settings, listener: socket.socket) -> None:
    for name in registered():
        # Now, because threads that import the same package at once can deadlock.
        with suppress(InvalidError):
            options_model(name)
    migrate(Database(settings))
    service = Service(settings)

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
    log.info("API listening on %s port %d", *listener.getsockname()[:2])
    Server(config).run([listener])
