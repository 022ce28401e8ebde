import pytest
import sqlalchemy as sa

from core.common.errors import ConflictError, NotFoundError
from core.store import datasets, jobs, tables
from core.store.jobs import Idempotency, NewJob


def parts(db):
    return len(db.rows(sa.select(tables.dataset_parts.c.number)))


def test_a_dataset_is_seen_only_whole_and_an_abandoned_one_goes(db):
    whole, abandoned = datasets.begin(db, "whole"), datasets.begin(db, None)
    for each in (whole, abandoned):
        datasets.add_part(db, each, 0, b"steps")
    with pytest.raises(NotFoundError):
        datasets.get(db, whole)
    datasets.complete(db, whole, {"steps": 1}, Idempotency())
    datasets.drop_abandoned(db, 60)
    assert parts(db) == 2
    datasets.drop_abandoned(db, -1)
    assert (parts(db), datasets.part(db, whole, 0)) == (1, b"steps")
    assert [row.id for row in datasets.page(db, None, 9)[0]] == [whole]
    with pytest.raises(ConflictError):
        datasets.add_part(db, abandoned, 1, b"late")

    datasets.delete(db, whole)
    job = NewJob({"algorithm": "udrl", "env": None}, [], dataset_id=whole)
    with pytest.raises(ConflictError, match="deleted"):
        jobs.submit(db, job, Idempotency(), 9)
    assert parts(db) == 0
