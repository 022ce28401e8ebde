"""The API's process."""

import socket
import threading

import uvicorn

from api.app import create_app
from api.routes.envs import catalogue
from api.service import Service
from core.envs.catalogue import registered
from core.logs import log
from core.settings import Settings
from core.store.database import Database
from core.store.schema import migrate


def run_api(settings: Settings, listener: socket.socket) -> None:
    registered()  # a bad REINS_ENV_MODULES should stop the start, not each request
    migrate(Database(settings))
    service = Service(settings)
    threading.Thread(target=catalogue, name="warm-up", daemon=True).start()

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
    log.info("API listening on %s port %d", *listener.getsockname()[:2])
    Server(config).run([listener])
