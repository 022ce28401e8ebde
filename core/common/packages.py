"""Reins's packages have everyday names, which users' own may share."""

from pathlib import Path

OWN_PACKAGES = ("api", "cli", "core", "migrations", "worker")
ROOT = Path(__file__).parents[2]


def name_clash(package: str) -> str:
    return (
        f"Reins has a package named '{package}' too, and Python can import only one of the two;"
        " rename yours, or move it inside a package of another name"
    )
