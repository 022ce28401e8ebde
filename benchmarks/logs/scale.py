"""Uploads and trains on ever longer logs: `python -m benchmarks.logs.scale FOLDER MILLIONS…`."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.logs.making import CASES
from benchmarks.service import running
from reins import Client
from tests.support.servers import TOKEN, Stack, family


def lengthen(source: Path, target: Path, steps: int) -> None:
    """The same episodes again and again, under new names."""
    header, *rows = source.read_text().splitlines(keepends=True)
    with target.open("w") as file:
        file.write(header)
        for copy, first in enumerate(range(0, steps, len(rows))):
            file.writelines(f"{copy}-{row}" for row in rows[: steps - first])


def watched(stack: Stack, part: str, action: Callable[[], Any]) -> tuple[Any, str]:
    """Its result, and its time with the peaks of that part's process and of its forks' own."""
    [process], peaks, over = stack.processes(part), [0.0, 0.0], threading.Event()

    def watch() -> None:
        while not over.wait(0.2):
            with suppress(psutil.Error):
                forks = sum(each.memory_full_info().uss for each in family(process)[2:])
                peaks[0] = max(peaks[0], process.memory_info().rss / 2**20)
                peaks[1] = max(peaks[1], forks / 2**20)

    watcher, started = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        result = action()
    finally:
        over.set()
    seconds = time.perf_counter() - started
    return result, f"{seconds:.1f} s, {part} {peaks[0]:.0f} MB and its forks {peaks[1]:.0f} MB"


def measure(stack: Stack, file: Path) -> None:
    client = Client(stack.url, TOKEN)
    dataset, figures = watched(stack, "api", lambda: client.upload(file))
    print(f"{dataset.steps:,} steps, {file.stat().st_size / 2**20:.0f} MB: upload {figures}")
    job = client.submit("udrl", dataset=dataset)
    result, figures = watched(stack, "worker", lambda: job.wait(progress=False).check())
    print(f"  {result['rounds']} rounds: {figures}", flush=True)
    dataset.delete()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with running() as stack:
        for millions in map(float, sys.argv[2:]):
            file = stack.folder / "long.csv"
            lengthen(CASES["lander"].path(folder), file, int(millions * 1e6))
            measure(stack, file)
