import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import sqlalchemy as sa

from core.common.errors import ConflictError, QueueFullError
from core.store import agents, claims, jobs, metrics, studies
from core.store.claims import Checkpoint, ClaimLostError
from core.store.jobs import Idempotency, NewJob
from core.store.pieces import PIECE_BYTES
from core.store.tables import checkpoints, pieces

SPEC = {"algorithm": "udrl", "env": "CartPole-v1"}
EXPIRED = -1


def submit(db, key=None, parent_id=None):
    return jobs.submit(db, NewJob(SPEC, [], parent_id), Idempotency(key, "same"), 100)


def rows(*seqs, **fields):
    return [{"seq": seq, "step": seq, **fields} for seq in seqs]


def test_racing_workers_take_each_job_once(db):
    ids = [submit(db) for _ in range(20)]
    with ThreadPoolExecutor(8) as pool:
        taken = list(pool.map(lambda _: claims.claim_next(db, 30), range(40)))
    assert sorted(claim.job.id for claim in taken if claim) == sorted(ids)


def test_racing_twins_make_one_job(db):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: submit(db, "key"), range(16)))) == 1


def test_a_replaced_worker_can_change_nothing(db):
    job_id = submit(db)
    old = claims.claim_next(db, EXPIRED)
    assert claims.reclaim_expired(db) == [job_id]
    claims.claim_next(db, 30)
    before = jobs.get(db, job_id)
    for write in (old.renew, lambda: old.record(rows(1), 0.5), lambda: old.succeed([], {}, [], [])):
        with pytest.raises(ClaimLostError):
            write()
    old.fail("code", "message")
    old.hand_back()
    old.give_up("code", "cause")
    assert claims.reclaim_expired(db) == []
    assert jobs.get(db, job_id) == before


def test_repeated_rows_stay_as_first_written_and_progress_never_falls(db):
    job_id = submit(db)
    first = claims.claim_next(db, 30)
    first.record(rows(1, 2, 3, loss=float("nan")), 0.6)
    first.hand_back()
    second = claims.claim_next(db, 30)
    second.record(rows(2, 3, 4, loss=1), 0.4)
    losses = [row.text.split(":")[-1] for row in metrics.after(db, job_id, 0, None)]
    assert losses == ["null}", "null}", "null}", "1}"]
    assert jobs.get(db, job_id).progress == 0.6
    second.record([], 0.7)
    second.record([], 0)  # as a job that fails does
    assert jobs.get(db, job_id).progress == 0.7


def test_only_five_losses_in_a_row_with_no_new_checkpoint_fail_a_job(db):
    job_id = submit(db)
    for attempt in range(1, 9):
        claims.claim_next(db, 30).hand_back()  # costs nothing
        claim = claims.claim_next(db, EXPIRED)
        if attempt == 4:
            claim.record([], 0.1, Checkpoint(0, 0, b"state"))
        claims.reclaim_expired(db)
        assert jobs.get(db, job_id).status == ("queued" if attempt < 8 else "failed")
    assert jobs.get(db, job_id).error["code"] == "worker_lost"
    assert db.rows(sa.select(checkpoints)) == db.rows(sa.select(pieces)) == []


def test_a_cancelled_job_keeps_its_metrics_but_not_its_checkpoint(db):
    job_id = submit(db)
    claim = claims.claim_next(db, 30)
    claim.record(rows(1), 0.1, Checkpoint(1, 0, b"state"))
    jobs.cancel(db, job_id)
    with pytest.raises(ClaimLostError):
        claim.check()
    assert len(metrics.after(db, job_id, 0, None)) == 1
    assert claim.checkpoint() is None


def test_single_jobs_go_first_and_studies_take_turns(db):
    def study():
        return studies.submit(db, {}, [NewJob(SPEC, [], setting={})] * 2, Idempotency(), 100)

    first, second = study(), study()
    submit(db)
    order = [claims.claim_next(db, 30).job.study_id for _ in range(5)]
    assert order == [None, first, second, first, second]


def test_a_study_that_comes_late_takes_turns_from_there(db):
    def study(size):
        return studies.submit(db, {}, [NewJob(SPEC, [], setting={})] * size, Idempotency(), 100)

    first = study(8)
    begun = [claims.claim_next(db, 30) for _ in range(5)]
    begun[0].hand_back()
    second = study(3)
    order = [claims.claim_next(db, 30).job.study_id for _ in range(7)]
    assert order == [first, *[first, second] * 3]


def test_racing_submissions_keep_to_the_queues_limit(db):
    def accepted(_):
        with suppress(QueueFullError):
            return studies.submit(db, {}, [NewJob(SPEC, [], setting={})] * 10, Idempotency(), 40)

    with ThreadPoolExecutor(12) as pool:
        assert len(list(filter(None, pool.map(accepted, range(24))))) == 4


@pytest.mark.parametrize("size", [0, PIECE_BYTES, 2 * PIECE_BYTES + 1])
def test_large_values_are_kept_in_pieces_and_none_is_left_over(db, size):
    def stored():
        return [length for (length,) in db.rows(sa.select(sa.func.length(pieces.c.data)))]

    job_id, data = submit(db), os.urandom(size)
    claim = claims.claim_next(db, 30)
    claim.record([], 0, Checkpoint(0, 0, b"older"))
    claim.record([], 0, Checkpoint(1, 2, data))
    assert claim.checkpoint() == Checkpoint(1, 2, data)
    assert sum(stored()) == size and max(stored()) <= PIECE_BYTES
    claim.succeed([], {}, [], [agents.NewAgent("agent_1", {}, data, b"experience")])
    assert (agents.data(db, "agent_1"), agents.experience(db, "agent_1")) == (data, b"experience")
    assert sum(stored()) == size + len(b"experience")
    jobs.delete(db, job_id)
    assert stored() == []


def test_a_write_that_is_cut_short_leaves_the_last_checkpoint_whole(db):
    def fail_at_the_second_piece(connection, statement, multiparams, params, options):
        if getattr(statement, "is_insert", False) and statement.compile().params.get("number") == 1:
            raise OSError

    submit(db)
    claim, large = claims.claim_next(db, 30), Checkpoint(2, 0, bytes(PIECE_BYTES))
    claim.record([], 0, Checkpoint(1, 0, b"whole"))
    sa.event.listen(db.engine, "before_execute", fail_at_the_second_piece)
    for _ in range(2):
        with pytest.raises(OSError):
            claim.record([], 0, large)
    assert claim.checkpoint().data == b"whole"
    assert len(db.rows(sa.select(pieces.c.number))) == 2  # tries do not pile up


def test_a_study_too_large_for_the_queue_leaves_nothing_behind(db):
    with pytest.raises(QueueFullError):
        studies.submit(db, {}, [NewJob(SPEC, [], setting={})] * 3, Idempotency(), 2)
    assert studies.page(db, None, 10) == jobs.page(db, None, 10) == ([], None)


def test_an_agent_stays_while_a_job_needs_it_then_goes_with_all_else(db):
    job_id = submit(db)
    claims.claim_next(db, 30).succeed(rows(1), {}, [], [agents.NewAgent("agent_1", {}, b"", None)])
    child = submit(db, parent_id="agent_1")
    with pytest.raises(ConflictError, match="trains on"):
        jobs.delete(db, job_id)
    jobs.cancel(db, child)
    jobs.delete(db, job_id)
    assert agents.page(db, None, 10, None)[0] == metrics.after(db, job_id, 0, None) == []


def test_times_are_seconds_since_1970(db):
    before = time.time()
    created_at = jobs.get(db, submit(db)).created_at
    assert before - 0.01 <= created_at <= time.time() + 0.01
