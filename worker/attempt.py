"""One attempt at one job: the loop that serves every algorithm."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count, takewhile
from multiprocessing.connection import Connection
from typing import Any

from core.algorithms import ALGORITHMS, load_trained, parse_job
from core.common.errors import EnvError, NotFoundError, ProcessLostError, ReinsError
from core.common.logs import log
from core.common.pulse import pulse
from core.common.settings import Settings
from core.common.snapshot import Snapshot
from core.data.logs.log import Log
from core.envs.catalogue import registered
from core.jobs.trainer import Row, Trained, Trainer
from core.store import agents, datasets, metrics
from core.store.claims import Checkpoint, Claim, ClaimLostError
from core.store.database import UNAVAILABLE, Database
from worker.link import Link

RECORD_SECONDS = 0.25
CHECKPOINT_SHARE = 0.02
"""The most of a job's time that checkpoints may take. Large ones are spaced out to keep to it."""


def attempt(pipe: Connection, settings: Settings) -> None:
    """The whole life of a job's process."""
    job, orders = pipe.recv()
    link = Link(pipe, orders)
    registered()
    ALGORITHMS[job.algorithm].warm_up()
    link.open()
    Attempt(Claim(Database(settings), job, settings.lease_seconds), settings, link).run()


class Attempt:
    def __init__(self, claim: Claim, settings: Settings, link: Link) -> None:
        self.claim = claim
        self.settings = settings
        self.link = link
        self.last_row: Row = {"seq": 0, "step": 0, "seconds": 0}
        self.seconds = 0.0
        self.unrecorded: list[Row] = []

    def run(self) -> None:
        job = self.claim.job
        try:
            log.info("job=%s %s", job.id, self._train_or_fail())
        except ClaimLostError:
            log.info("job=%s stopped: it was cancelled or passed to another worker", job.id)

    def _train_or_fail(self) -> str:
        try:
            spec, parent = parse_job(self.claim.job.spec), self._parent()
            trainer = ALGORITHMS[spec.algorithm].new_trainer(
                spec, parent, self.settings.cores_per_job, self._log()
            )
            try:
                return self._train(self._resumed(trainer))
            finally:
                with suppress(EnvError):  # the job has its outcome already
                    trainer.close()
        except ClaimLostError:
            raise
        except ProcessLostError as error:
            self._store(self.claim.give_up, "worker_lost", str(error))
            return f"handed back: {error}"
        except ReinsError as error:
            if isinstance(error, EnvError):
                log.exception("job=%s met a fault in its environment", self.claim.job.id)
            code, message = error.code, str(error)
        except MemoryError:
            code, message = "out_of_memory", "the worker ran out of memory; ask for a smaller job"
        except (Exception, SystemExit) as error:
            log.exception("job=%s raised", self.claim.job.id)
            code, message = "training_error", f"{type(error).__name__}: {error}"
        message = message[:2000].encode(errors="replace").decode()
        self._store(self.claim.record, self.unrecorded, 0)
        self._store(self.claim.fail, code, message)
        return f"failed: {message!r}"

    def _resumed(self, trainer: Trainer) -> Trainer:
        job = self.claim.job
        if job.last_seq:
            [last] = self._store(metrics.picked, self.claim.db, job.id, [job.last_seq])
            self.last_row = json.loads(last.text)
        if checkpoint := self._store(self.claim.checkpoint):
            trainer.load(Snapshot.from_bytes(checkpoint.data))
            self.seconds = checkpoint.seconds
            log.info("job=%s resumes after metric row %d", job.id, checkpoint.seq)
        return trainer

    def _parent(self) -> Trained | None:
        if not (parent_id := self.claim.job.parent_id):
            return None
        try:
            # In this order, so that a deletion in between is noticed.
            experience = self._store(agents.experience, self.claim.db, parent_id)
            data = self._store(agents.data, self.claim.db, parent_id)
        except NotFoundError:
            raise NotFoundError(f"{parent_id}, which this job trains on from, is deleted") from None
        return load_trained(parent_id, data, experience)

    def _log(self) -> Log | None:
        if not (id := self.claim.job.dataset_id):
            return None
        db = self.claim.db
        parts: Any = takewhile(bool, (self._store(datasets.part, db, id, n) for n in count()))
        return Log(id, self._store(datasets.get, db, id).summary, parts)

    def _train(self, trainer: Trainer) -> str:
        record_at = time.monotonic()
        checkpoint_at = record_at + self.settings.checkpoint_seconds
        while not trainer.done:
            if self.link.orders.lost:
                raise ClaimLostError
            now = time.monotonic()
            if self.link.orders.hand_back or self.link.terminated:
                self._record(trainer, checkpoint=True)
                self._store(self.claim.hand_back)
                return "handed back"
            if now >= checkpoint_at:
                self._record(trainer, checkpoint=True)
                spacing = (time.monotonic() - now) / CHECKPOINT_SHARE
                # The cap keeps a database outage from passing for a costly checkpoint.
                checkpoint_at = now + max(self.settings.checkpoint_seconds, min(spacing, 120))
            elif now >= record_at and self.seconds:
                self._record(trainer)
                record_at = now + RECORD_SECONDS
            self._step(trainer)
        outcome = trainer.outcome()
        new = [_stored(trained) for trained in outcome.agents]
        self._store(self.claim.succeed, self.unrecorded, outcome.result, outcome.warnings, new)
        return f"succeeded after {self.seconds:.1f} s of training"

    def _step(self, trainer: Trainer) -> None:
        started = time.monotonic()
        trainer.finishing = self.link.orders.finish
        rows = trainer.step()
        pulse.beats += 1
        self.seconds += time.monotonic() - started
        for row in rows:
            # A resumed job goes over old ground, whose rows clients may have read.
            if row["step"] > self.last_row["step"]:
                self.seconds = max(self.seconds, self.last_row["seconds"])
                seq, seconds = self.last_row["seq"] + 1, round(self.seconds, 3)
                self.last_row = {"seq": seq, **row, "seconds": seconds}
                self.unrecorded.append(self.last_row)

    def _record(self, trainer: Trainer, checkpoint: bool = False) -> None:
        checkpoint = checkpoint and trainer.begun  # one would pass for progress, and hold none
        state = (
            Checkpoint(self.last_row["seq"], self.seconds, trainer.save().to_bytes())
            if checkpoint
            else None
        )
        self._store(self.claim.record, self.unrecorded, float(trainer.progress), state)
        self.unrecorded = []

    def _store[T](self, call: Callable[..., T], *args: Any) -> T:
        """Outlast a database that is down or full. Each of these calls is safe to repeat."""
        pause = 0.1
        while True:
            self.link.storing = True
            try:
                return call(*args)
            except UNAVAILABLE as error:
                cause = getattr(error, "orig", error)
                log.warning("job=%s waits for the database: %s", self.claim.job.id, cause)
                time.sleep(pause)
                pause = min(2 * pause, 2)
            finally:
                self.link.storing = False
                pulse.beats += 1


def _stored(trained: Trained) -> agents.NewAgent:
    experience = trained.experience.to_bytes() if trained.experience else None
    data = trained.agent.snapshot().to_bytes()
    return agents.NewAgent(trained.id, trained.agent.summary(), data, experience)
