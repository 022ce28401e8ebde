"""Jobs and studies: what runs on the server, and can be waited for."""

import math
import time
from typing import Any, Self

from reins.agents import Agent
from reins.connection import PAUSE_SECONDS, path
from reins.errors import NotSucceededError, UnavailableError
from reins.records import Record
from reins.tables import Row, Table, as_html, exactly

POLL_SECONDS = 0.5
SILENCE_SECONDS = 30
OUTAGE_SECONDS = 300
"""A job outlives a restart of the server, or of its machine, so waiting for it should too."""
METRIC_ROWS = 100_000
BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"


class Run(Record):
    name: str | None

    def refresh(self) -> Self:
        self.fields = self._api.get(self._path())
        return self

    @property
    def _active(self) -> bool:
        return self.fields["status"] in ("queued", "running")

    def _latest(self, name: str) -> Any:
        """A field that changes until the run has ended, or that a list left out."""
        return (self.refresh() if self._active or name not in self.fields else self).fields[name]

    @property
    def status(self) -> str:
        return self._latest("status")

    @property
    def progress(self) -> float:
        return self._latest("progress")

    def wait(self, timeout: float = math.inf, progress: bool = True) -> Self:
        """Until it has ended, in whatever way. Raises TimeoutError after `timeout` seconds."""
        from tqdm import tqdm  # slow to import

        started = answered = time.monotonic()
        hidden = not (progress and self._active)
        with tqdm(total=1, desc=self.id, bar_format=BAR, disable=hidden) as bar:
            while self._active:
                try:
                    left = started + timeout - time.monotonic()
                    query = {"wait": round(max(0, min(POLL_SECONDS, left)), 3)}
                    self.fields = self._api.send(
                        "GET", self._path(), query=query, timeout=SILENCE_SECONDS, patience=0
                    ).json()
                    state, answered = self.fields["status"], time.monotonic()
                except UnavailableError:
                    if time.monotonic() - answered > max(OUTAGE_SECONDS, self._api.patience):
                        raise
                    state = "(the server does not answer)"
                    time.sleep(PAUSE_SECONDS)
                bar.n = self.fields["progress"]
                bar.set_description_str(f"{self.id} {state}")
                if self._active and time.monotonic() - started >= timeout:
                    raise TimeoutError(f"{self.id} goes on, after {timeout:g} s of waiting")
        return self

    def cancel(self) -> Self:
        self.fields = self._api.post(self._path("cancel"))
        return self

    def delete(self) -> None:
        """Remove it, once it has ended, with all that it stored."""
        self._api.send("DELETE", self._path())

    def row(self) -> Row:
        state = {"status": self.fields["status"], "progress": f"{self.fields['progress']:.0%}"}
        return {"id": self.id, **state, "created_at": self.created_at[:19] + "Z", "name": self.name}


class Job(Run):
    KIND = "jobs"

    algorithm: str
    env: str | None
    dataset: str | None
    env_kwargs: dict[str, Any]
    seed: int
    study_id: str | None

    @property
    def params(self) -> dict[str, Any]:
        return self._latest("params")

    @property
    def result(self) -> dict[str, Any] | None:
        return self._latest("result")

    @property
    def error(self) -> dict[str, str] | None:
        return self._latest("error")

    @property
    def warnings(self) -> list[str]:
        return self._latest("warnings")

    def check(self) -> dict[str, Any]:
        """Its result. Raises NotSucceededError if it has none."""
        if result := self.result:
            return result
        status, error = self.fields["status"], self.fields["error"]
        cause = f"failed: {error['message']}" if error else f"is {status}, so it has no agent"
        refusal = NotSucceededError(error["code"] if error else status, f"{self.id} {cause}")
        refusal.job = self
        raise refusal

    @property
    def agents(self) -> Table[Agent]:
        """For CISR, each teacher's best student, in the teachers' order."""
        result = self.check()
        ids = [row["agent_id"] for row in result.get("teachers", [result])]
        return Table(Agent(self._api, self._api.get(path("agents", id))) for id in ids)

    @property
    def agent(self) -> Agent:
        """For CISR, the best of `agents`: by any cost limit, success rate and then return."""
        limit = self.params.get("cost_limit")

        def scores(agent: Agent) -> list[float]:
            room = 0 if limit is None else min(limit - agent.average_cost, 0)
            return [room, *(agent.fields.get(n) or 0 for n in ("success_rate", "average_return"))]

        return max(self.agents, key=scores)

    def metrics(self, after: int = 0) -> Table[Row]:
        """All rows so far whose `seq` is above `after`."""
        return Table(self._api.items(self._path("metrics"), page_items=METRIC_ROWS, after=after))

    def csv(self) -> str:
        return self._api.send("GET", self._path("metrics"), query={"format": "csv"}).text

    def finish(self) -> Self:
        """Stop learning now. The job goes on to measure its agent, store it and succeed."""
        self.fields = self._api.post(self._path("finish"))
        return self

    def rename(self, name: str | None) -> Self:
        self.fields = self._api.send("PATCH", self._path(), {"name": name}).json()
        return self

    def row(self) -> Row:
        *first, created_at, name = super().row().items()
        return dict(
            [
                *first,
                ("algorithm", self.algorithm),
                ("env", self.env or self.dataset),
                created_at,
                name,
            ]
        )

    def details(self) -> list[Row]:
        result = self.result or {}
        rows = result.get("teachers", [result] if result else [])
        return [{k: v for k, v in row.items() if k not in ("rule", "best_student")} for row in rows]

    def _repr_html_(self) -> str:
        tables, error = super()._repr_html_(), self.fields["error"]
        notes = [{"warning": each} for each in self.fields["warnings"]]
        return tables + as_html(notes) + as_html([{"error": error["message"]}] if error else [])


class Study(Run):
    KIND = "studies"

    job: dict[str, Any]
    grid: dict[str, list[Any]]
    seeds: list[int] | None

    @property
    def counts(self) -> dict[str, int]:
        return self._latest("counts")

    @property
    def summary(self) -> list[Row]:
        """A row for each setting and teacher, with `{mean, std, ci95, values}` for each figure."""
        return self._latest("summary")

    @property
    def jobs(self) -> Table[Job]:
        """In the grid's order."""
        newest_first = list(self._api.items(path("jobs"), study_id=self.id))
        return Table(Job(self._api, fields) for fields in reversed(newest_first))

    def csv(self) -> str:
        return self._api.send("GET", self._path(), query={"format": "csv"}).text

    def details(self) -> list[Row]:
        # Teachers that were given by name are told apart by each row's own `teacher`.
        lists = self.grid.get("params.teachers", [])
        named = all(isinstance(teacher, str) for each in lists for teacher in each or ())
        varied = [name for name in self.grid if not (named and name == "params.teachers")]
        return [
            {name: exactly(row["setting"][name]) for name in varied}
            | {name: value for name, value in row.items() if name != "setting"}
            | {"best": "best" if row["best"] else ""}
            for row in self.summary
        ]
