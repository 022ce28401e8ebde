"""The server, as the commands reach it."""

from core.common.names import fold
from reins import Client, Job, Study

PATIENCE_SECONDS = 3
"""Someone is waiting at the terminal, and can run the command again."""


def connect() -> Client:
    return Client(patience=PATIENCE_SECONDS)


def find(id: str) -> Job | Study:
    """A job or a study, whichever the id names."""
    return connect().study(id) if fold(id).startswith("study_") else connect().job(id)
