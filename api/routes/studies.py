from datetime import datetime
from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from api.admission import IdempotencyKey, admit_study, idempotency
from api.bodies import StrictRoute, parsing
from api.clients import while_connected
from api.schemas import After, Format, Limit, Page, Reply, Status, Wait
from api.service import ServiceDep
from api.tables import CSV_REPLY, csv_reply
from core.common.model import fold_keys
from core.jobs import studies as rules
from core.store import studies
from core.store.database import Database, Record
from core.store.jobs import ACTIVE

router = APIRouter(prefix="/studies", tags=["studies"], route_class=StrictRoute)


class StudyHead(Reply):
    id: str
    name: str | None
    job: dict[str, Any]
    grid: dict[str, list[Any]]
    seeds: list[int] | None
    status: Status
    """Once all its jobs have ended: cancelled if any was, else failed if any did."""
    counts: dict[Status, int]
    """How many of its jobs have each status."""
    progress: float
    created_at: datetime


class Study(StudyHead):
    job_ids: list[str]
    summary: list[dict[str, Any]]
    """A row for each setting (and teacher), with `{mean, std, ci95, values}` for each figure."""


def _heads(db: Database, rows: list[Record]) -> list[dict[str, Any]]:
    tallies = studies.tallies(db, [row.id for row in rows])
    heads = []
    for row in rows:
        own = [tally for tally in tallies if tally.study_id == row.id]
        counts = {tally.status: tally.jobs for tally in own}
        done = sum(tally.progress if tally.status in ACTIVE else tally.jobs for tally in own)
        progress = done / sum(counts.values()) if counts else 1
        status = rules.status(counts | ({row.deleted_ending: 1} if row.deleted_ending else {}))
        state = {"status": status, "counts": counts, "progress": progress}
        heads.append({"id": row.id, "created_at": row.created_at, **row.request, **state})
    return heads


def _whole(db: Database, study_id: str) -> Study:
    # The head first: if it says that the study has ended, the members read after it are complete.
    [head] = _heads(db, [studies.get(db, study_id)])
    members = studies.members(db, study_id)
    summary = rules.summary((job.setting, job.result) for job in members)
    return Study(**head, job_ids=[job.id for job in members], summary=summary)


def _line(study: Study, row: dict[str, Any]) -> dict[str, Any]:
    line = {"name": study.name, **row["setting"]}
    for name, value in row.items():
        if name != "setting" and isinstance(value, dict):
            low, high = value["ci95"] or (None, None)
            parts = {"mean": value["mean"], "std": value["std"], "ci95_low": low, "ci95_high": high}
            line |= {f"{name}_{part}": number for part, number in parts.items()}
        elif name != "setting":
            line[name] = value
    return line


@router.post("", status_code=202)
async def submit_study(
    study: rules.Study,
    service: ServiceDep,
    client: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Study:
    """Queue a job for each setting and seed: all of them, or none. Single jobs go ahead of them."""
    db, settings = service.db, service.settings
    request = await parsing(len(await client.body()), idempotency, idempotency_key, study)
    if not (study_id := await to_thread.run_sync(studies.earlier, db, request)):
        line = service.checks_of(fold_keys(study.job, ["env"]).get("env"))
        new = await service.pool.run(
            client.receive, line, admit_study, study, settings.max_job_memory_mb
        )
        study_id = await to_thread.run_sync(
            studies.submit, db, study.model_dump(mode="json"), new, request, settings.max_queued
        )
        service.doorbell.ring(len(new))
    response.headers["Location"] = f"/v1/studies/{study_id}"
    return await to_thread.run_sync(_whole, db, study_id)


@router.get("")
def list_studies(service: ServiceDep, limit: Limit = 50, after: After = None) -> Page[StudyHead]:
    """Newest first."""
    rows, cursor = studies.page(service.db, after, limit)
    return Page(items=[StudyHead(**head) for head in _heads(service.db, rows)], next=cursor)


@router.get("/{id}", response_model=Study, responses=CSV_REPLY)
async def get_study(
    id: str, service: ServiceDep, client: Request, wait: Wait = 0, format: Format = "json"
) -> Study | Response:
    """The study, with a summary of the jobs that have succeeded so far."""
    if wait:
        last = partial(studies.last_active, service.db, id)
        await while_connected(client.receive, service.watcher.outlast(last, wait))
    study = await to_thread.run_sync(_whole, service.db, id)
    if format == "csv":
        return csv_reply((_line(study, row) for row in study.summary), study.id, ["name"])
    return study


@router.post("/{id}/cancel")
def cancel_study(id: str, service: ServiceDep) -> Study:
    """Cancel every job in it that has not ended."""
    studies.cancel(service.db, id)
    return _whole(service.db, id)


@router.delete("/{id}", status_code=204)
async def delete_study(id: str, service: ServiceDep) -> None:
    """Remove an ended study, with its jobs and all that they stored."""
    await to_thread.run_sync(studies.delete, service.db, id)
    service.agents.distrust()
