import operator
import time
from functools import reduce
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Body, Query, Response
from pydantic import Field, WrapValidator

from api.admission import IdempotencyKey, admit, idempotency
from api.bodies import StrictRoute
from api.schemas import After, Job, Limit, Page, Status, Wait
from api.service import ServiceDep
from core.algorithms import ALGORITHMS, parse_job
from core.common.logs import log
from core.common.model import Folded, Model, fold
from core.envs.catalogue import spelling
from core.store import jobs

router = APIRouter(prefix="/jobs", tags=["jobs"], route_class=StrictRoute)

# The union documents the request. `parse_job` validates it, with plainer faults than a union gives.
Specs: Any = reduce(operator.or_, (algorithm.spec for algorithm in ALGORITHMS.values()))
AnyJob = Annotated[Specs, WrapValidator(lambda data, _: parse_job(data))]


class JobChange(Model):
    name: str | None = Field(max_length=200)
    """A label of your own, or null for none."""


@router.post("", status_code=202)
def submit_job(
    spec: Annotated[AnyJob, Body()],
    service: ServiceDep,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Check a job and queue it. Once accepted, it ends as succeeded, failed or cancelled."""
    request = idempotency(idempotency_key, spec)
    if not (job_id := jobs.earlier(service.db, request)):
        job_id = jobs.submit(service.db, admit(service, spec), request, service.settings.max_queued)
        service.doorbell.ring()
        log.info("job=%s accepted", job_id)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return Job.of(jobs.get(service.db, job_id))


@router.get("")
def list_jobs(
    service: ServiceDep,
    status: Annotated[Annotated[Status, Folded] | None, Query()] = None,
    algorithm: str | None = None,
    env: str | None = None,
    study_id: str | None = None,
    name: Annotated[
        str | None, Query(max_length=200, description="Part of the name, in any letter case.")
    ] = None,
    limit: Limit = 50,
    after: After = None,
) -> Page[Job]:
    """Newest first."""
    filters = {"status": status, "algorithm": fold(algorithm), "study_id": study_id}
    rows, cursor = jobs.page(
        service.db, after, limit, name, env=env and (spelling(env) or env), **filters
    )
    return Page(items=[Job.of(row) for row in rows], next=cursor)


@router.get("/{id}")
async def get_job(id: str, service: ServiceDep, wait: Wait = 0) -> Job:
    deadline = time.monotonic() + wait
    while True:
        job = await to_thread.run_sync(jobs.get, service.db, id)
        left = deadline - time.monotonic()
        if job.status not in jobs.ACTIVE or left <= 0 or service.watcher.closed:
            return Job.of(job)
        await service.watcher.news(job, left, status_only=True)


@router.patch("/{id}")
def rename_job(id: str, change: JobChange, service: ServiceDep) -> Job:
    return Job.of(jobs.rename(service.db, id, change.name))


@router.post("/{id}/finish")
def finish_job(id: str, service: ServiceDep) -> Job:
    """Stop learning now. The job goes on to measure its agent, store it and succeed."""
    job = jobs.finish(service.db, id)
    log.info("job=%s told to finish", job.id)
    return Job.of(job)


@router.post("/{id}/cancel")
def cancel_job(id: str, service: ServiceDep) -> Job:
    """Stop a queued or running job. Its metrics stay."""
    job = jobs.cancel(service.db, id)
    log.info("job=%s cancelled", job.id)
    return Job.of(job)


@router.delete("/{id}", status_code=204)
async def delete_job(id: str, service: ServiceDep) -> None:
    """Remove an ended job, with its metrics and agents."""
    await to_thread.run_sync(jobs.delete, service.db, id)
    service.agents.distrust()
