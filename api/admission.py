"""What a job must pass before it is queued."""

import hashlib
import json
from typing import Annotated

from fastapi import Header
from pydantic import BaseModel

from api.service import Service
from core.algorithms import load_agent
from core.common.errors import InvalidError, LimitError, NotFoundError
from core.jobs.spec import JobSpec
from core.store import agents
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
    canonical = json.dumps(body.model_dump(mode="json"), sort_keys=True)
    return Idempotency(key, hashlib.sha256(canonical.encode()).hexdigest())


def admit(service: Service, spec: JobSpec) -> NewJob:
    parent = None
    if spec.parent_id:
        try:
            parent = load_agent(agents.get(service.db, spec.parent_id, ["data"]).data)
        except NotFoundError as error:
            raise InvalidError(f"params.from_agent: {error}") from None
    spec, warnings = spec.prepare(parent)
    needed, limit = spec.memory_bytes() // 2**20, service.settings.max_job_memory_mb
    if needed > limit:
        raise LimitError(
            f"params: the job needs about {needed} MB of memory, and the limit is {limit} MB"
            " (REINS_MAX_JOB_MEMORY_MB); make its network, buffer or number of students smaller"
        )
    return NewJob(spec.model_dump(mode="json"), warnings, spec.parent_id)
