"""Fields that take a short name or an object."""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic import BaseModel, BeforeValidator

from core.common.model import fold, fold_keys


def name_or_object(
    from_name: Callable[[str], Any], from_object: Callable[[Any], Any]
) -> BeforeValidator:
    """Checks the one form that was meant, so that a fault is not reported once for each form.

    A name stays a name, in its plain spelling.
    """

    def validate(value: Any) -> Any:
        if not isinstance(value, str):
            return from_object(value)
        name = "".join(fold(value).split())
        from_name(name)
        return name

    return BeforeValidator(validate)


def by_kind(*models: type[BaseModel]) -> Callable[[Any], Any]:
    """Validates an object as the model that its `kind` names."""
    kinds = {model.model_fields["kind"].default: model for model in models}

    def validate(value: Any) -> Any:
        if isinstance(value, models):
            return value
        kind = fold(fold_keys(value, ["kind"]).get("kind")) if isinstance(value, dict) else None
        if not isinstance(kind, str) or kind not in kinds:
            raise ValueError(
                f"give a name, or an object whose `kind` is one of: {', '.join(kinds)}"
            )
        return kinds[kind].model_validate(value)

    return validate


def numbered(name: str, family: str, low: int, high: int) -> int | None:
    """The X of a name `family:X`, or None for a name of another family."""
    head, _, number = name.partition(":")
    if head != family:
        return None
    if not (number.isdecimal() and len(number) < 10 and low <= int(number) <= high):
        raise ValueError(f"write {family}:X with a whole number X from {low} to {high}")
    return int(number)


class UnknownNameError(ValueError):
    def __init__(self, name: str, known: Iterable[str]) -> None:
        self.known = list(known)
        super().__init__(f"{name[:40]!r} is not known; use {', '.join(self.known)} or an object")
