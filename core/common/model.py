"""The base of everything that users write as JSON."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from core.common.errors import InvalidError
from core.common.names import fold

Folded = BeforeValidator(fold)
"""Annotates a choice of names, so that it may be typed in any letter case."""


def fold_keys(data: Any, names: Any) -> Any:
    """Respell those keys of a mapping that match one of `names` but for case and spaces."""
    if not isinstance(data, dict) or all(key in names for key in data):
        return data
    spellings: dict[str, str] = {fold(name): name for name in names}
    folded: dict[Any, Any] = {}
    for key, value in data.items():
        name = key if key in names else spellings.get(fold(key), key)
        if name in folded:
            raise InvalidError(f"'{name}' is given twice, in different spellings; keep one")
        folded[name] = value
    return folded


class Model(BaseModel):
    """Refuses unknown fields and NaN. The docstring under a field becomes its help text."""

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, frozen=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _fold_field_names(cls, data: Any) -> Any:
        return fold_keys(data, cls.__pydantic_fields__)


def explain(faults: Iterable[Mapping[str, Any]], root: str = "") -> str:
    """Validation faults as one line. Input is left out: it may be huge, NaN or not Unicode."""
    lines = []
    for fault in list(faults)[:5]:
        field = ".".join(str(part)[:80] for part in (root, *fault["loc"]) if part != "")
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            cause = "unknown field; check its spelling or remove it"
        lines.append(f"{field}: {cause}" if field else cause)
    return "; ".join(lines)
