"""Codes that sign a browser in once, so that a printed link need not hold the token."""

import hashlib
import secrets

from core.store.database import Database, Now
from core.store.tables import sign_ins

LIFETIME_SECONDS = 15 * 60


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode()).hexdigest()


def issue(db: Database) -> str:
    code = secrets.token_urlsafe(18)
    with db.write() as connection:
        connection.execute(sign_ins.delete().where(sign_ins.c.expires_at < Now()))
        connection.execute(
            sign_ins.insert().values(digest=_digest(code), expires_at=Now() + LIFETIME_SECONDS)
        )
    return code


def redeem(db: Database, code: str) -> bool:
    valid = (sign_ins.c.digest == _digest(code)) & (sign_ins.c.expires_at > Now())
    with db.write() as connection:
        return connection.execute(sign_ins.delete().where(valid)).rowcount == 1
