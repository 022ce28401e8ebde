"""A log of past decisions, on the server."""

from typing import Any

from reins.records import Record
from reins.tables import Row


class Dataset(Record):
    KIND = "datasets"

    name: str | None
    episodes: int
    steps: int
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    columns: dict[str, Any]
    returns: dict[str, Any]
    notes: list[str]

    def delete(self) -> None:
        """Remove it, unless a job still needs it. Agents that learned from it stay."""
        self._api.send("DELETE", self._path())

    def row(self) -> Row:
        sizes = {"id": self.id, "episodes": self.episodes, "steps": self.steps}
        returns = {f"{name}_return": self.returns[name] for name in ("min", "median", "max")}
        return sizes | returns | {"name": self.name}

    def details(self) -> list[Row]:
        return [
            {"column": column["name"], "role": role.removesuffix("s")}
            | {
                name: column[name]
                for name in ("kind", "low", "high")
                if "codes" not in column or name == "kind"
            }
            for role in ("observations", "actions")
            for column in self.columns[role]
        ]
