"""Finds the server and its token: as given, from the environment, or in a local server's folder."""

import os
import sys
from pathlib import Path

import httpx

from reins.errors import Error

USUAL_URL = "http://127.0.0.1:8000"
LOOPBACK = ("127.0.0.1", "::1", "localhost")


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def data_folder() -> Path:
    """Where `reins serve` leaves its token and its URL."""
    shared = _setting("XDG_DATA_HOME") or (
        "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    )
    return Path(_setting("REINS_DATA_DIR") or f"{shared}/reins-rl").expanduser()


def _left(name: str) -> str:
    file = data_folder() / name
    return file.read_text().strip() if file.is_file() else ""


def find_url(given: str | None) -> httpx.URL:
    text = (given or "").strip() or _setting("REINS_URL") or _left("url") or USUAL_URL
    try:
        url = httpx.URL((text if "://" in text else f"http://{text}").rstrip("/"))
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise Error("bad_setup", f"'{text}' is not a server's URL, such as {USUAL_URL}")
    # The address of the dashboard, or of the API, names the same server.
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/v1"), fragment=None)


def is_local(url: httpx.URL) -> bool:
    return url.host in LOOPBACK or str(url) == _left("url")


def find_token(given: str | None, url: httpx.URL) -> str:
    token = (given or "").strip() or _setting("REINS_TOKEN")
    if not token.isprintable():
        raise Error("bad_setup", "the token has a line break or an invisible character in it")
    if not (token or is_local(url)):
        raise Error("bad_setup", f"set REINS_TOKEN to the token of the server at {url}")
    return token or _left("token")
