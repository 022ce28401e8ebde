"""Names as people type them: in any letter case, with stray spaces, or as dotted paths."""

import copy
from typing import Any

from core.common.errors import InvalidError


def fold(value: Any) -> Any:
    """Text as it is compared: in lower case, with no space around it."""
    return value.strip().lower() if isinstance(value, str) else value


def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object in which no field is given twice."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InvalidError(f"{key}: the field is given twice; keep one")
        found[key] = value
    return found


def put(target: dict[str, Any], path: str, value: Any) -> None:
    """Set the field at a dotted path, under the spelling that `target` already has for it."""
    *parents, last = path.split(".")
    for part in parents:
        target = target.setdefault(_spelling(target, part), {})
        if not isinstance(target, dict):
            raise InvalidError(f"{path}: '{part}' is not an object, so it has no fields to set")
    target[_spelling(target, last)] = copy.deepcopy(value)


def _spelling(target: dict[str, Any], name: str) -> str:
    return next((key for key in target if fold(key) == fold(name)), name.strip())
