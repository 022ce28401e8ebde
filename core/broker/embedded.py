"""A broker in a SQLite file, for one machine."""

import json
from queue import Empty
from typing import Any

import sqlalchemy as sa
from celery import current_app
from celery.worker import state
from kombu.transport import sqlalchemy as stock


def free_slots() -> int:
    """In a worker's main process: how many of its slots have no task."""
    return current_app.conf.worker_concurrency - len(state.reserved_requests)


class Channel(stock.Channel):
    def _engine_from_config(self) -> sa.Engine:
        file = self.connection.client.transport_options["file"]
        return sa.create_engine(sa.URL.create("sqlite", database=str(file)))

    def _get(self, queue: str) -> Any:
        """Unlike the stock channel, deletes what it takes, and takes only what can start now."""
        state.maybe_shutdown()  # Celery itself looks only every two seconds
        messages = self.message_cls.__table__
        with self.session.bind.begin() as connection:
            if free_slots() <= 0 or not (first := connection.scalar(sa.func.min(messages.c.id))):
                raise Empty
            take = messages.delete().where(messages.c.id == first).returning(messages.c.payload)
            if not (payload := connection.scalar(take)):
                raise Empty
        return json.loads(payload)


class Transport(stock.Transport):
    Channel = Channel
    polling_interval = 0.05
