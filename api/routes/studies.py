import time
from dataclasses import replace
from datetime import datetime
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Response
from pydantic import ValidationError

from api.admission import IdempotencyKey, admit, idempotency
from api.bodies import StrictRoute
from api.schemas import After, Format, Limit, Page, Reply, Status, Wait
from api.service import Service, ServiceDep
from api.tables import CSV_REPLY, csv_reply
from core.algorithms import parse_job
from core.common.errors import InvalidError
from core.common.jsontext import dumps
from core.common.model import explain
from core.jobs import studies as rules
from core.store import studies
from core.store.database import Database, Record
from core.store.jobs import ACTIVE, NewJob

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
        state = {"status": rules.status(counts), "counts": counts, "progress": progress}
        heads.append({"id": row.id, "created_at": row.created_at, **row.request, **state})
    return heads


def _whole(db: Database, study_id: str) -> Study:
    # The head first: if it says that the study has ended, the members read after it are complete.
    [head] = _heads(db, [studies.get(db, study_id)])
    members = studies.members(db, study_id)
    summary = rules.summary((job.setting, job.result) for job in members)
    return Study(**head, job_ids=[job.id for job in members], summary=summary)


def _expand(service: Service, study: rules.Study) -> list[NewJob]:
    new = []
    for setting, request in study.settings():
        where = f"with the setting {dumps(setting)}, " if setting else ""
        try:
            job = admit(service, parse_job(request))
        except ValidationError as error:
            raise InvalidError(where + explain(error.errors(), "job")) from None
        except InvalidError as error:
            raise type(error)(f"{where}job.{error}") from None
        for seed in study.seeds or [job.spec["seed"]]:
            spec = job.spec | {"seed": seed, "name": job.spec["name"] or study.name}
            new.append(replace(job, spec=spec, setting=setting))
    return new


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
def submit_study(
    study: rules.Study,
    service: ServiceDep,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Study:
    """Queue a job for each setting and seed: all of them, or none. Single jobs go ahead of them."""
    request = idempotency(idempotency_key, study)
    if not (study_id := studies.earlier(service.db, request)):
        new, body = _expand(service, study), study.model_dump(mode="json")
        study_id = studies.submit(service.db, body, new, request, service.settings.max_queued)
        service.doorbell.ring(len(new))
    response.headers["Location"] = f"/v1/studies/{study_id}"
    return _whole(service.db, study_id)


@router.get("")
def list_studies(service: ServiceDep, limit: Limit = 50, after: After = None) -> Page[StudyHead]:
    """Newest first."""
    rows, cursor = studies.page(service.db, after, limit)
    return Page(items=[StudyHead(**head) for head in _heads(service.db, rows)], next=cursor)


@router.get("/{id}", response_model=Study, responses=CSV_REPLY)
async def get_study(
    id: str, service: ServiceDep, wait: Wait = 0, format: Format = "json"
) -> Study | Response:
    """The study, with a summary of the jobs that have succeeded so far."""
    deadline = time.monotonic() + wait
    while (left := deadline - time.monotonic()) > 0 and not service.watcher.closed:
        if not (job := await to_thread.run_sync(studies.last_active, service.db, id)):
            break
        await service.watcher.news(job, left, status_only=True)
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
