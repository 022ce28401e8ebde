"""What a job must pass before it is queued. The checks build environments, so run in the pool."""

import hashlib
import json
from dataclasses import replace
from functools import cache, lru_cache
from typing import Annotated, Any

from fastapi import Header
from pydantic import BaseModel, ValidationError

from api import limits
from api.agent_cache import own_database, read_agent
from core.agents.agent import Agent
from core.algorithms import parse_job
from core.common.errors import InvalidError, LimitError, NotFoundError
from core.common.jsontext import dumps
from core.common.model import explain
from core.envs.catalogue import Task
from core.jobs.spec import JobSpec
from core.jobs.studies import Study
from core.store import datasets
from core.store.jobs import Idempotency, NewJob

IdempotencyKey = Annotated[
    str | None,
    Header(
        max_length=255, description="Sent again with the same body, gives the first reply's id."
    ),
]


def idempotency(key: str | None, body: BaseModel) -> Idempotency:
    if not key:
        return Idempotency()
    # In pieces, since `json.dumps` would hold the interpreter for all of a large body.
    canonical = "".join(json.JSONEncoder(sort_keys=True).iterencode(body.model_dump(mode="json")))
    return Idempotency(key, hashlib.sha256(canonical.encode()).hexdigest())


def _parent(agent_id: str) -> Agent:
    try:
        return read_agent(agent_id)
    except NotFoundError as error:
        raise InvalidError(f"params.from_agent: {error}") from None


def _log(dataset_id: str) -> dict[str, Any]:
    try:
        with own_database() as db:
            return datasets.get(db, dataset_id).summary
    except NotFoundError as error:
        raise InvalidError(f"dataset: {error}") from None


class _Checks:
    """Jobs that are checked together share their environments and parents."""

    def __init__(self, memory_mb: int) -> None:
        self._memory_mb, self._parent, self._log = memory_mb, cache(_parent), cache(_log)
        self._sample = lru_cache(16)(lambda env, kwargs: Task(env, json.loads(kwargs)).sample())

    def admit(self, spec: JobSpec) -> NewJob:
        parent = self._parent(spec.parent_id) if spec.parent_id else None
        log = self._log(spec.dataset) if spec.dataset else None
        spec, warnings = spec.prepare(parent, lambda t: self._sample(t.env, dumps(t.kwargs)), log)
        if (needed := spec.memory_bytes(log) // 2**20) > self._memory_mb:
            raise LimitError(
                f"params: the job needs about {needed} MB of memory, and the limit is"
                f" {self._memory_mb} MB (REINS_MAX_JOB_MEMORY_MB); make its network, buffer,"
                " dataset or number of students smaller"
            )
        return NewJob(
            spec.model_dump(mode="json"), warnings, spec.parent_id, dataset_id=spec.dataset
        )


def admit(spec: JobSpec, memory_mb: int) -> NewJob:
    return _Checks(memory_mb).admit(spec)


def admit_study(study: Study, memory_mb: int) -> list[NewJob]:
    checks, new, size = _Checks(memory_mb), [], 0
    for setting, request in study.settings():
        where = f"with the setting {dumps(setting)}, " if setting else ""
        try:
            job = checks.admit(parse_job(request))
        except ValidationError as error:
            raise InvalidError(where + explain(error.errors(), "job")) from None
        except InvalidError as error:
            raise type(error)(f"{where}job.{error}") from None
        seeds = study.seeds or [job.spec["seed"]]
        size += len(seeds) * len(dumps([job.spec, job.warnings, setting]))
        if size > limits.STUDY_BYTES:
            raise LimitError(
                f"the study's jobs come to over the limit of {limits.STUDY_BYTES // 2**20} MiB of"
                " JSON; use fewer seeds or settings, or a smaller job"
            )
        name = job.spec["name"] or study.name
        new += [
            replace(job, spec=job.spec | {"seed": seed, "name": name}, setting=setting)
            for seed in seeds
        ]
    return new
