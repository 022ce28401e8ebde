from datetime import datetime
from typing import Annotated, Any, Self

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from api.admission import IdempotencyKey
from api.bodies import StrictRoute
from api.schemas import After, Limit, Page, Reply
from api.service import ServiceDep
from api.uploads import new_dataset, store_file
from core.common.logs import log
from core.data.logs.columns import Layout
from core.store import datasets
from core.store.database import Record
from core.store.jobs import Idempotency

router = APIRouter(prefix="/datasets", tags=["datasets"], route_class=StrictRoute)

SLOWEST_BYTES_A_SECOND = 2**19
"""A file gets time to be read at this rate, on top of any request's."""
FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Upload(Layout):
    name: str | None = Field(None, max_length=200)
    """A label of your own."""


class Dataset(Reply):
    id: str
    name: str | None
    format: str
    episodes: int
    steps: int
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    columns: dict[str, Any]
    """What each was taken as."""
    returns: dict[str, Any]
    """Over the episodes: the mean, percentiles, and a histogram from `min` to `max`."""
    lengths: dict[str, Any]
    costs: dict[str, Any] | None
    notes: list[str]
    """What was decided for you."""
    created_at: datetime

    @classmethod
    def of(cls, row: Record) -> Self:
        return cls(id=row.id, name=row.name, created_at=row.created_at, **row.summary)


@router.post("", status_code=201, openapi_extra={"requestBody": {"content": FILE}})
async def upload_dataset(
    service: ServiceDep,
    client: Request,
    response: Response,
    upload: Annotated[Upload, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Dataset:
    """The body is the file: CSV, Parquet, or a zipped Minari folder."""
    db, layout = service.db, Layout(**upload.model_dump(exclude={"name"}))
    async with service.spool.receive(client) as (path, digest):
        request = Idempotency(idempotency_key, digest) if idempotency_key else Idempotency()
        seconds = service.settings.request_seconds + path.stat().st_size / SLOWEST_BYTES_A_SECOND

        async def fill(id: str) -> dict[str, Any]:
            call = store_file, id, path, layout
            return await service.pool.run(client.receive, "uploads", *call, seconds=seconds)

        if not (dataset_id := await to_thread.run_sync(datasets.earlier, db, request)):
            dataset_id = await new_dataset(db, upload.name, request, fill)
            log.info("dataset=%s stored", dataset_id)
    response.headers["Location"] = f"/v1/datasets/{dataset_id}"
    return Dataset.of(await to_thread.run_sync(datasets.get, db, dataset_id))


@router.get("")
def list_datasets(service: ServiceDep, limit: Limit = 50, after: After = None) -> Page[Dataset]:
    """Newest first."""
    rows, cursor = datasets.page(service.db, after, limit)
    return Page(items=[Dataset.of(row) for row in rows], next=cursor)


@router.get("/{id}")
def get_dataset(id: str, service: ServiceDep) -> Dataset:
    return Dataset.of(datasets.get(service.db, id))


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, service: ServiceDep) -> None:
    """Remove one that no queued or running job needs. Agents that learned from it stay."""
    datasets.delete(service.db, id)
