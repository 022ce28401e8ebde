from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reins.runs import Job


class Error(Exception):
    """A refusal. `code` is stable, and `detail` names the field, the cause and the mend."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return self.detail


class UnavailableError(Error):
    """The server, or its database, does not answer or is too busy."""


class NotSucceededError(Error):
    """A job has no agent. `code` is that of its error, or else its status."""

    job: Job
