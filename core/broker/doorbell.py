"""Celery's settings, and the sending of its one message."""

import os
import threading
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from celery import Celery
from celery.loaders.app import AppLoader
from kombu.transport import TRANSPORT_ALIASES

from core.common.errors import SetupError
from core.common.logs import log
from core.common.settings import Settings
from core.store.sqlite import require_recent

TASK = "reins.work"
QUEUE = "reins"
MOST_AT_ONCE = 32
"""More slots than this are woken by their workers' sweepers."""

TRANSPORT_ALIASES["embedded"] = "core.broker.embedded:Transport"


class Loader(AppLoader):
    def import_from_cwd(self, module: str, imp: Any = None, package: str | None = None) -> Any:
        """Celery would look in the current folder first, which may have a `core` of its own."""
        return self.import_module(module, package)


def _is_redis(url: str) -> bool:
    """Celery's own errors would quote a password that is not escaped."""
    with suppress(ValueError):
        parts = urlsplit(url)
        whole = parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
        return whole and parts.scheme in ("redis", "rediss")
    return False


def make_celery(settings: Settings) -> Celery:
    # They are another application's, and Celery would put them before the settings below.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    broker: dict[str, Any]
    if not settings.broker_url:
        require_recent()
        broker = {
            "broker_url": "embedded://",
            # Not in the URL, where a folder's %, ? or ; would mean something else.
            "broker_transport_options": {"max_retries": 0, "file": settings.data_file("broker.db")},
            "worker_prefetch_multiplier": 0,  # the transport itself takes only what can start
        }
    elif _is_redis(settings.broker_url):
        # Without these, sending to a frozen Redis blocks for half a minute.
        timeouts = {"socket_timeout": 3, "socket_connect_timeout": 1, "max_retries": 0}
        broker = {
            "broker_url": settings.broker_url,
            "broker_transport_options": timeouts,
            "worker_disable_prefetch": True,
        }
    else:
        raise SetupError(
            "REINS_BROKER_URL must be unset, or redis://HOST:PORT/NUMBER with any password escaped"
        )
    celery = Celery("reins", loader=Loader, fixups=[])
    celery.conf.update(
        accept_content=["json"],
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        worker_enable_remote_control=False,
        **broker,
    )
    return celery


class Doorbell:
    """Rings from a thread of its own, so that a broker that is down holds nobody up."""

    def __init__(self, celery: Celery) -> None:
        self._celery = celery
        self._owed = 0
        self._asked = threading.Condition()
        threading.Thread(target=self._send_for_ever, name="doorbell", daemon=True).start()

    def ring(self, times: int = 1) -> None:
        with self._asked:
            self._owed = min(self._owed + times, MOST_AT_ONCE)
            self._asked.notify()

    def ping(self) -> None:
        with self._celery.connection_for_write() as connection:
            connection.default_channel.queue_declare(QUEUE)

    def _send_for_ever(self) -> None:
        times = 1  # the first send is slow, so make it before a job waits on it
        failing = False
        while True:
            try:
                for _ in range(times):
                    self._celery.send_task(TASK)
                failing = False
            except Exception as error:
                if not failing:
                    log.warning("the broker does not answer (%s); jobs wait in the database", error)
                failing = True
            with self._asked:
                self._asked.wait_for(lambda: self._owed)
                times, self._owed = self._owed, 0
