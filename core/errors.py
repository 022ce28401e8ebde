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
