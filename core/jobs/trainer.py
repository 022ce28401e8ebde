"""What the worker needs of an algorithm's trainer."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import torch

from core.agents.agent import Agent
from core.common.ids import new_id
from core.common.snapshot import Snapshot
from core.data.probe import Probe
from core.data.simulators import Setup
from core.jobs.checkpoints import Stateful, pack, unpack

STEP_SECONDS = 0.1

Row = dict[str, Any]
"""One metric row: plain JSON values. Its `step`, the environment steps so far, always rises."""


@dataclass(frozen=True)
class Trained:
    agent: Agent
    experience: Snapshot | None = None
    """What a later job needs to train on from the agent. Without it, that job imitates it."""
    id: str = field(default_factory=lambda: new_id("agent"))


@dataclass(frozen=True)
class Outcome:
    result: dict[str, Any]
    agents: list[Trained]
    warnings: list[str] = field(default_factory=list)


class Trainer(Stateful, ABC):
    """Built as `Trainer(prepared_spec, parent, cores)`, where `parent` is a `Trained` or None.

    It first probes the environment. What depends on the habits found is built in `begin`.
    """

    def __init__(self, setup: Setup) -> None:
        # Sums would otherwise be split up, and so rounded, by the number of the machine's cores.
        torch.set_num_threads(1)
        self.probe, self.habits, self.begun = Probe(setup), setup.habits, False
        self._probing = self.probe.run()
        self.finishing = False
        """Set it to stop learning soon, and go on to measure the agent. It is not saved."""

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def work(self) -> Row | None:
        """The smallest piece of training after which the state can be saved."""

    @property
    @abstractmethod
    def progress(self) -> float: ...

    @property
    @abstractmethod
    def done(self) -> bool: ...

    @abstractmethod
    def outcome(self) -> Outcome: ...

    def close(self) -> None:
        """Close the job's environments."""
        self._probing.close()

    def tick(self) -> Row | None:
        if self.begun:
            return self.work()
        if next(self._probing, "done"):
            self.begin()
            self.begun = True
        return None

    def step(self) -> list[Row]:
        """Ticks for a moment. They always come in one order; the clock only picks the pause."""
        deadline, rows = time.monotonic() + STEP_SECONDS, []
        while not self.done and time.monotonic() < deadline:
            if row := self.tick():
                rows.append(row)
        return rows

    def save(self) -> Snapshot:
        """The whole state: a new trainer that loads it goes on exactly as this one would.

        One that is saved while it probes its environment will probe it again.
        """
        if not self.begun:
            return pack({})
        return pack({"probe": self.probe.state_dict(), "training": self.state_dict()})

    def load(self, snapshot: Snapshot) -> None:
        if state := unpack(snapshot):
            self.probe.load_state_dict(state["probe"])
            self.begin()
            self.begun = True
            self.load_state_dict(state["training"])
