"""Errors from users' code, worded so that they lead to the mend."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.common.errors import EnvError, ReinsError
from core.common.packages import OWN_PACKAGES, ROOT, name_clash

LIBRARIES = ("gymnasium", "numpy", "torch", "scipy", "pandas", "pydantic")
"""Installed packages whose lines are seldom the ones to mend."""


def cause(error: BaseException) -> str:
    """The error, with the deepest line of the user's own that it passed through."""
    text, frames = f"{type(error).__name__}: {error}", traceback.extract_tb(error.__traceback__)
    if error.__cause__:  # as when Gymnasium raises a constructor's error anew
        frames += traceback.extract_tb(error.__cause__.__traceback__)
    if own := [frame for frame in frames if _is_users(Path(frame.filename))]:
        text += f" ({Path(own[-1].filename).name}, line {own[-1].lineno}, in {own[-1].name})"
    package = (error.name or "").partition(".")[0] if isinstance(error, ImportError) else ""
    return f"{text}. {name_clash(package)}" if package in OWN_PACKAGES else text


def _is_users(file: Path) -> bool:
    installed, standard = (Path(sysconfig.get_path(kind)) for kind in ("purelib", "stdlib"))
    others = [*(ROOT / name for name in OWN_PACKAGES), *(installed / name for name in LIBRARIES)]
    if file.name.startswith("<") or any(map(file.is_relative_to, others)):
        return False
    return file.is_relative_to(installed) or not file.is_relative_to(standard)


@contextmanager
def blaming_the_environment() -> Iterator[None]:
    """Report whatever an environment raises as its own fault."""
    try:
        yield
    except ReinsError:
        raise
    except (Exception, SystemExit) as error:
        raise EnvError(f"the environment raised {cause(error)}") from error
