"""The `REINS_*` settings. Client commands import this, so it stays light."""

import math
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

from core.common.errors import SetupError


def _text(name: str) -> str:
    return os.environ.get(f"REINS_{name}", "").strip()


def _number(name: str, default: float) -> float:
    with suppress(ValueError):
        if 0 < (value := float(_text(name) or default)) < 1e9:
            return value
    raise SetupError(f"REINS_{name} must be a positive number, not '{_text(name)}'")


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    database_url: str
    broker_url: str
    url: str
    given_token: str
    lease_seconds: float
    checkpoint_seconds: float
    stall_seconds: float
    request_seconds: float
    max_queued: int
    max_job_memory_mb: int
    cores_per_job: int

    @classmethod
    def load(cls) -> Self:
        folder = Path(_text("DATA_DIR") or platformdirs.user_data_dir("reins-rl"))
        folder = folder.expanduser().resolve()
        lease = _number("LEASE_SECONDS", 30)
        return cls(
            data_dir=folder,
            database_url=_text("DATABASE_URL"),
            broker_url=_text("BROKER_URL"),
            url=_text("URL") or "http://127.0.0.1:8000",
            given_token=_text("TOKEN"),
            lease_seconds=lease,
            checkpoint_seconds=_number("CHECKPOINT_SECONDS", 10),
            stall_seconds=_number("STALL_SECONDS", max(2 * lease, 10)),
            request_seconds=_number("REQUEST_SECONDS", 120),
            max_queued=int(_number("MAX_QUEUED", 10_000)),
            max_job_memory_mb=int(_number("MAX_JOB_MEMORY_MB", 4_096)),
            cores_per_job=math.ceil(_number("CORES_PER_JOB", 1)),
        )

    def data_file(self, name: str) -> Path:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data_dir / name

    def token(self) -> str:
        if self.given_token:
            return self.given_token
        path = self.data_file("token")
        if not path.exists():
            # Linked into place whole, so that processes that start together agree on one token.
            with tempfile.NamedTemporaryFile("w", dir=self.data_dir) as draft:
                draft.write(secrets.token_urlsafe(32) + "\n")
                draft.flush()
                with suppress(FileExistsError):
                    path.hardlink_to(draft.name)
        if token := path.read_text().strip():
            return token
        raise SetupError(f"{path} is empty; delete it to have a new token made")
