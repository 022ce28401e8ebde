from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Annotated

import numpy as np
from anyio import to_thread
from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from pydantic_core import from_json

from api import limits
from api.bodies import StrictRoute
from api.problems import BusyError
from api.schemas import Format, Job, MetricRow, Page
from api.service import Service, ServiceDep
from api.tables import CSV_REPLY, csv_reply
from core.common.errors import NotFoundError
from core.store import jobs, metrics
from core.store.database import UNAVAILABLE, Record

router = APIRouter(prefix="/jobs/{id}", tags=["metrics"], route_class=StrictRoute)

PAGE_ROWS = 1_000
KEEPALIVE_SECONDS = 15

AfterSeq = Annotated[int, Query(ge=0, lt=2**62, description="Give rows whose `seq` is larger.")]


def _page(rows: Sequence[Record], more: bool) -> Response:
    items = ",".join(row.text for row in rows)
    cursor = rows[-1].seq if more and rows else "null"
    return Response(f'{{"items":[{items}],"next":{cursor}}}', media_type="application/json")


@router.get("/metrics", response_model=Page[MetricRow], responses=CSV_REPLY)
def get_metrics(
    id: str,
    service: ServiceDep,
    after: AfterSeq = 0,
    limit: Annotated[
        int | None,
        Query(ge=1, le=limits.METRIC_ROWS, description=f"By default {PAGE_ROWS}, or all for CSV."),
    ] = None,
    thin: Annotated[
        bool, Query(description="Spread `limit` rows evenly over all that there are, for a plot.")
    ] = False,
    format: Format = "json",
) -> Response:
    """Rows in order. One that has been read never changes, even if the job is resumed."""
    job = jobs.get(service.db, id, jobs.MARK)
    count = limit or PAGE_ROWS
    if thin and job.last_seq - after > count:
        # From the top down, so that the newest row is always among them.
        seqs = np.linspace(job.last_seq, after + 1, min(count, limits.THINNED_ROWS))
        rows = metrics.picked(service.db, id, seqs.round().astype(int).tolist())
    else:
        rows = metrics.after(service.db, id, after, limit if format == "csv" else count)
    if format == "csv":
        return csv_reply((from_json(row.text) for row in rows), job.id, ["seq", "step"])
    return _page(rows, more=bool(rows) and rows[-1].seq < job.last_seq)


@router.get("/traces", response_model=Page[MetricRow])
def get_traces(
    id: str,
    service: ServiceDep,
    after: AfterSeq = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
) -> Response:
    """The metric rows that have a `trace`, with it: on a lake, visit counts and sample paths."""
    jobs.get(service.db, id, jobs.MARK)
    rows = metrics.traced(service.db, id, after, limit + 1)
    return _page(rows[:limit], more=len(rows) > limit)


async def _events(service: Service, job: Record, seq: int) -> AsyncIterator[bytes]:
    told = None
    # A client that reconnects is told why its stream ended.
    with suppress(BusyError, NotFoundError, *UNAVAILABLE), service.watcher.place():
        while not service.watcher.closed:
            status = KEEPALIVE_COMMENT
            if told != (job.status, job.progress):
                job = await to_thread.run_sync(jobs.get, service.db, job.id)
                status = format_sse_event(data_str=Job.of(job).model_dump_json(), event="status")
                told = (job.status, job.progress)
            # Rows go first, so that a client that stops at the last status has them all.
            while seq < job.last_seq:
                rows = await to_thread.run_sync(metrics.after, service.db, job.id, seq, PAGE_ROWS)
                if not rows:
                    return
                seq = rows[-1].seq
                yield b"".join(
                    format_sse_event(data_str=r.text, event="metrics", id=str(r.seq)) for r in rows
                )
            yield status
            if job.status not in jobs.ACTIVE:
                return
            await service.watcher.news(job, KEEPALIVE_SECONDS)
            job = await to_thread.run_sync(jobs.get, service.db, job.id, jobs.MARK)


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


EVENT = {"type": "object", "properties": {"event": {"enum": ["metrics", "status"]}}}
EVENTS = {"responses": {"200": {"content": {EventStream.media_type: {"schema": EVENT}}}}}


@router.get("/events", response_class=EventStream, openapi_extra=EVENTS)
async def stream_events(
    id: str,
    service: ServiceDep,
    last_event_id: Annotated[int, Header(ge=0, lt=2**62, description="The last `seq` seen.")] = 0,
) -> Response:
    """Server-sent events until the job ends: `metrics` for each row, `status` with the job."""
    service.watcher.require_room()
    job = await to_thread.run_sync(jobs.get, service.db, id, jobs.MARK)
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventStream(_events(service, job, last_event_id), headers=headers)
