"""An agent on the server."""

from pathlib import Path
from typing import Any, Unpack

from reins.offline import LocalAgent
from reins.playing import Command, Player, Reply
from reins.records import Record
from reins.tables import Row


class Agent(Record, Player):
    """A UDRL agent also has `best_command` and `calibration`; a student, `teacher` and scores."""

    KIND = "agents"

    job_id: str
    job_name: str | None
    algorithm: str
    env: str | None
    env_kwargs: dict[str, Any]
    greedy: bool

    def _answer(self, queries: list[dict[str, Any]]) -> list[Reply]:
        if len(queries) == 1:
            return [self._api.post(self._path("act"), queries[0])]
        return self._api.post(self._path("act", "batch"), {"items": queries})["items"]

    def rollouts(
        self,
        episodes: int = 10,
        *,
        env_kwargs: dict[str, Any] | None = None,
        greedy: bool | None = None,
        seed: int | None = None,
        save_as: str | None = None,
        **command: Unpack[Command],
    ) -> dict[str, Any]:
        """Play whole episodes on the server. With `save_as`, they become a dataset of that name."""
        request = {"command": command, "episodes": episodes, "greedy": greedy, "seed": seed}
        return self._api.post(
            self._path("rollouts"), request | {"env_kwargs": env_kwargs or {}, "save_as": save_as}
        )

    def video(
        self, *, greedy: bool | None = None, seed: int | None = None, **command: Unpack[Command]
    ) -> bytes:
        """One episode as a GIF."""
        query = {**command, "greedy": greedy, "seed": seed}
        return self._api.send("GET", self._path("video"), query=query).content

    def export(self, format: str = "onnx") -> bytes:
        return self._api.send("GET", self._path("export"), query={"format": format}).content

    def download(self, file: str | Path | None = None) -> LocalAgent:
        """A copy that plays with no server. `reins.load` opens it again from `file`."""
        model = self.export()
        if file is not None:
            Path(file).expanduser().write_bytes(model)
        return LocalAgent(model)

    def row(self) -> Row:
        best = self.fields.get("best_command", {}).get("desired_return")
        task = {"id": self.id, "algorithm": self.algorithm, "env": self.env, "best_return": best}
        return task | {name: self.fields.get(name) for name in ("job_id", "teacher", "job_name")}

    def details(self) -> list[Row]:
        scores = ("success_rate", "average_return", "training_failures")
        rows = self.fields.get("calibration") or self.fields.get("logged_commands")
        return rows or [{name: self.fields.get(name) for name in scores}]
