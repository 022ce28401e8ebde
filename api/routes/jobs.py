import operator
from functools import partial, reduce
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import Field, ValidationError, WrapValidator

from api.admission import IdempotencyKey, admit, idempotency
from api.bodies import StrictRoute, parsing
from api.clients import while_connected
from api.schemas import After, CheckedJob, Job, Limit, Page, Status, Wait
from api.service import Service, ServiceDep
from core.algorithms import ALGORITHMS, parse_job
from core.common.errors import InvalidError
from core.common.logs import log
from core.common.model import Folded, Model, explain, fold
from core.envs.catalogue import spelling
from core.jobs.spec import JobSpec
from core.store import jobs

router = APIRouter(prefix="/jobs", tags=["jobs"], route_class=StrictRoute)

# The union documents the request. `parse_job` validates it, with plainer faults than a union gives.
Specs: Any = reduce(operator.or_, (algorithm.spec for algorithm in ALGORITHMS.values()))
AnyJob = Annotated[Specs, WrapValidator(lambda data, _: data)]


class JobChange(Model):
    name: str | None = Field(max_length=200)
    """A label of your own, or null for none."""


def _parse(body: Any, key: str | None) -> tuple[JobSpec, jobs.Idempotency]:
    try:
        spec = parse_job(body)
    except ValidationError as error:
        raise InvalidError(explain(error.errors())) from None
    return spec, idempotency(key, spec)


async def _admit(service: Service, client: Request, spec: JobSpec) -> jobs.NewJob:
    limit = service.settings.max_job_memory_mb
    return await service.pool.run(client.receive, service.checks_of(spec.env), admit, spec, limit)


@router.post("/check")
async def check_job(
    body: Annotated[AnyJob, Body()], service: ServiceDep, client: Request
) -> CheckedJob:
    """The job as it would be queued, or the refusal that it would get. Stores nothing."""
    spec, _ = await parsing(len(await client.body()), _parse, body, None)
    new = await _admit(service, client, spec)
    return CheckedJob(**new.spec, warnings=new.warnings)


@router.post("", status_code=202)
async def submit_job(
    body: Annotated[AnyJob, Body()],
    service: ServiceDep,
    client: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Check a job and queue it. Once accepted, it ends as succeeded, failed or cancelled."""
    db, settings = service.db, service.settings
    spec, request = await parsing(len(await client.body()), _parse, body, idempotency_key)
    if not (job_id := await to_thread.run_sync(jobs.earlier, db, request)):
        new = await _admit(service, client, spec)
        job_id = await to_thread.run_sync(jobs.submit, db, new, request, settings.max_queued)
        service.doorbell.ring()
        log.info("job=%s accepted", job_id)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return Job.of(await to_thread.run_sync(jobs.get, db, job_id))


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
        service.db, after, limit, name, env=env and (spelling(env, service.envs) or env), **filters
    )
    return Page(items=[Job.of(row) for row in rows], next=cursor)


@router.get("/{id}")
async def get_job(id: str, service: ServiceDep, client: Request, wait: Wait = 0) -> Job:
    if wait:
        mark = partial(jobs.get, service.db, id, jobs.MARK)
        await while_connected(client.receive, service.watcher.outlast(mark, wait))
    return Job.of(await to_thread.run_sync(jobs.get, service.db, id))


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
