"""Prometheus metrics. Those about jobs come from the database, so every API process agrees."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from core.store import jobs
from core.store.database import Database

WINDOW_SECONDS = 3_600


class Monitor(Collector):
    def __init__(self, db: Database) -> None:
        self._db = db
        self._registry = CollectorRegistry()
        self._registry.register(self)
        self.request_seconds = Histogram(
            "reins_request_seconds",
            "Time to the start of each reply",
            ["route", "status"],
            buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
            registry=self._registry,
        )

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Gauge]:
        backlog = jobs.backlog(self._db)
        length, age = backlog["queued"]
        yield Gauge("reins_queue_length", "Jobs that wait for a slot", length)
        yield Gauge("reins_queue_age_seconds", "Age of the oldest queued job", age)
        yield Gauge("reins_jobs_running", "Jobs in a slot", backlog["running"][0])
        ended = jobs.recently_ended(self._db, WINDOW_SECONDS)
        for name, column, meaning in (
            ("reins_jobs_ended", "jobs", "Jobs that ended in the last hour"),
            ("reins_job_wait_seconds", "wait", "Their mean time from submission to start"),
            ("reins_job_run_seconds", "run", "Their mean time from start to end"),
        ):
            gauge = Gauge(name, meaning, labels=["algorithm", "status"])
            for row in ended:
                if (value := getattr(row, column)) is not None:
                    gauge.add_metric([row.algorithm, row.status], value)
            yield gauge
