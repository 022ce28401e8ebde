"""What jobs, studies, datasets and agents have in common."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from reins.connection import Connection, path
from reins.tables import Row, as_html


class Record(ABC):
    """The fields of the API's reply are its attributes, and `fields` has them all."""

    KIND: ClassVar[str]

    id: str
    created_at: str

    def __init__(self, api: Connection, fields: dict[str, Any]) -> None:
        self._api, self.fields = api, fields

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("fields", ()):
            raise AttributeError(f"this {type(self).__name__} has no '{name}'")
        return self.fields[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.fields]

    def _path(self, *rest: str) -> str:
        return path(self.KIND, self.id, *rest)

    @abstractmethod
    def row(self) -> Row:
        """What a list shows of it."""

    def details(self) -> list[Row]:
        """A second table, for where it is shown alone."""
        return []

    def __repr__(self) -> str:
        shown = (f"{name}={value!r}" for name, value in self.row().items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"

    def _repr_html_(self) -> str:
        details = self.details()  # first, since it may bring the fields up to date
        return as_html([self.row()]) + as_html(details)
