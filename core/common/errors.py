"""Faults that a user can mend, each with a stable code."""


class ReinsError(Exception):
    code = "error"


class InvalidError(ReinsError, ValueError):
    """Input that cannot be used. The message names the field, the cause and the mend."""

    code = "invalid_request"


class NotFoundError(ReinsError):
    code = "not_found"


class ConflictError(ReinsError):
    code = "conflict"


class EnvError(ReinsError):
    """An environment raised, or returned something that cannot be learned from."""

    code = "environment_error"


class LimitError(InvalidError):
    code = "limit_exceeded"


class KeyReusedError(ConflictError):
    code = "idempotency_key_reused"


class QueueFullError(ReinsError):
    code = "queue_full"


class SetupError(ReinsError):
    """The installation's settings or database need the operator's attention."""

    code = "bad_setup"


class DivergedError(ReinsError):
    code = "diverged"


class ProcessLostError(Exception):
    """A process that ran environments died. The work itself may be sound."""
