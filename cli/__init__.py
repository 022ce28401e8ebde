"""The `reins` command: it starts the parts, and is a client of the API."""

from importlib.util import find_spec
from pathlib import Path


def refuse_shadows(*packages: str) -> None:
    """Stop if a user's package, as on PYTHONPATH, would be imported in place of one of ours."""
    for package in packages:
        found = find_spec(package)
        if found and found.origin and Path(found.origin).parents[1] != Path(__file__).parents[1]:
            raise SystemExit(
                f"reins: {found.origin} hides Reins's own package '{package}'; rename yours, or"
                " move it inside a package of another name"
            )


refuse_shadows("core")
