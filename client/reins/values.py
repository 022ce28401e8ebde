"""Between JSON and Gymnasium's values. NumPy is imported only by those who have its values."""

from collections.abc import Iterator, Mapping
from typing import Any

Space = dict[str, Any]
"""A space as the API describes it."""


def plain(value: Any) -> Any:
    """For `json.dumps`: what stands for an array, a tensor, a range or the like."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def parts(space: Space) -> dict[Any, Space]:
    """Those of a Tuple or a Dict, under the keys that the environment itself uses."""
    if space["type"] == "Tuple":
        return dict(enumerate(space["spaces"]))
    spelling = int if space.get("integer_keys") else str
    return {spelling(key): part for key, part in space["spaces"].items()}


def leaves(space: Space, value: Any, name: str) -> Iterator[tuple[str, Space, Any]]:
    """The dotted name, the space and the value of each part that an agent sees."""
    if "spaces" not in space:
        yield name, space, value
        return
    for key, part in parts(space).items():
        if part["type"] != "Text":
            yield from leaves(part, value[key], f"{name}.{key}")


def for_env(space: Space, action: Any) -> Any:
    """An action from JSON, with the types that its environment takes."""
    if "spaces" in space:
        by_key = action if space["type"] == "Dict" else {str(i): x for i, x in enumerate(action)}
        found = {key: for_env(part, by_key[str(key)]) for key, part in parts(space).items()}
        return found if space["type"] == "Dict" else tuple(found.values())
    return action if space["type"] == "Discrete" else array(space, action)


def array(leaf: Space, numbers: Any) -> Any:
    import numpy as np

    dtype = leaf.get("dtype", "int8" if leaf["type"] == "MultiBinary" else "int64")
    return np.array(numbers).astype(dtype).reshape(leaf.get("shape", ()))


def flags(mask: Any) -> list[Any]:
    """A mask with its parts end to end."""
    if isinstance(mask, Mapping):
        mask = [mask[key] for key in sorted(mask)]
    mask = mask.tolist() if hasattr(mask, "tolist") else mask
    return [x for part in mask for x in flags(part)] if isinstance(mask, list | tuple) else [mask]
