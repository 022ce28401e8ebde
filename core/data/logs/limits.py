"""How large a log may be."""

from core.common.errors import LimitError

FILE_BYTES = 4 * 2**30
"""Of an upload, and of what an archive unpacks to."""
STEPS, EPISODES, NUMBERS = 20_000_000, 1_000_000, 200_000_000
CHOICES = 1_024


def require(count: int, most: int, what: str) -> None:
    if count > most:
        raise LimitError(f"the log has over the limit of {most:,} {what}; upload a part of it")


def require_size(steps: int, width: int) -> None:
    require(steps, STEPS, "steps")
    require(steps * width, NUMBERS, "numbers in its observations and actions")
