"""What the worker needs of an algorithm's trainer."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from core.agents.agent import Agent
from core.common.ids import new_id
from core.common.snapshot import Snapshot

Row = dict[str, Any]
"""One metric row: plain JSON values with `step`, the environment steps taken so far."""


@dataclass(frozen=True)
class Trained:
    agent: Agent
    experience: Snapshot | None = None
    """What a later job needs, beside the agent, to train on from it."""
    id: str = field(default_factory=lambda: new_id("agent"))


@dataclass(frozen=True)
class Outcome:
    result: dict[str, Any]
    agents: list[Trained]
    warnings: list[str] = field(default_factory=list)


class Trainer(Protocol):
    """Built as `Trainer(prepared_spec, parent)`, where `parent` is a `Trained` or None."""

    @property
    def progress(self) -> float: ...

    @property
    def done(self) -> bool: ...

    def step(self) -> list[Row]:
        """Work for about a second at most. The clock must have no say in the outcome."""

    def save(self) -> Snapshot:
        """The whole state: a new trainer that loads it goes on exactly as this one would."""

    def load(self, snapshot: Snapshot) -> None: ...

    def outcome(self) -> Outcome: ...
