"""From a source to what is stored: its steps in parts, and what was understood of them."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from core.common.errors import InvalidError
from core.common.snapshot import Snapshot
from core.data.logs import limits, minari
from core.data.logs.columns import Layout
from core.data.logs.files import NOT_TEXT, Csv, Parquet
from core.data.logs.source import Source, Spread
from core.data.logs.tables import TableSource
from core.envs.actions import Actions
from core.envs.observations import VECTOR, Arrays, Observations
from core.envs.spaces import LARGEST_NUMBER

PERCENTILES = {"min": 0, "p10": 10, "p25": 25, "median": 50, "p75": 75, "p90": 90, "max": 100}
BINS = 20
PART_NUMBERS = 2**20
DAMAGE = (
    *(pa.ArrowException, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError, AssertionError),
)
"""What the readers raise on a file that is not what it starts out as."""

Keep = Callable[[bytes], None]


def take_in_file(path: Path, layout: Layout, keep: Keep) -> dict[str, Any]:
    with path.open("rb") as file:
        start = file.read(4)
    try:
        if start == b"PAR1":
            return take_in(TableSource(Parquet(path), layout), keep)
        if start != b"PK\3\4":
            return take_in(TableSource(Csv(path, layout.reward or "reward"), layout), keep)
        for name in layout.model_dump(exclude_none=True).keys() - {"cost"}:
            raise InvalidError(f"{name}: a zip is read as a Minari dataset, which has no columns")
        with zipfile.ZipFile(path) as archive:
            return take_in(minari.read(archive, path.parent, layout.cost), keep)
    except InvalidError:
        raise
    except UnicodeDecodeError:
        raise InvalidError(NOT_TEXT) from None
    except DAMAGE as error:
        raise InvalidError(f"the file is damaged or incomplete: {error!r:.200}") from None


def take_in(source: Source, keep: Keep) -> dict[str, Any]:
    """Hands each part to `keep`, and gives the dataset's summary."""
    episodes, spreads, steps = Episodes(), dict[str, list[Spread]](), 0
    for batch in source.batches():
        steps += len(batch["reward"])
        width = batch[VECTOR].shape[1] + batch["action"].shape[1]
        limits.require_size(steps, width)
        part = {
            name: _finite(batch, name)
            for name in (VECTOR, "action", "reward", "cost")
            if name in batch
        }
        for name in (VECTOR, "action"):
            own = spreads.setdefault(name, [Spread() for _ in part[name].T])
            for spread, numbers in zip(own, part[name].T, strict=True):
                spread.add(numbers)
        part["episode"] = episodes.number(batch)
        part |= {name: batch[name] > 0 for name in ("terminated", "truncated") if name in batch}
        size = PART_NUMBERS // width + 1
        for first in range(0, len(part["reward"]), size):
            keep(Snapshot({}, {n: x[first : first + size] for n, x in part.items()}).to_bytes())
    if not steps:
        raise InvalidError("the log has no steps")
    reading = source.reading(spreads[VECTOR], spreads["action"])
    Observations(reading.observation_space), Actions(reading.action_space)  # they check their sizes
    columns = {
        role: [
            column | {"low": s.low, "high": s.high, "whole": s.whole}
            for column, s in zip(own, spreads[name], strict=True)
        ]
        for role, name, own in (
            ("observations", VECTOR, reading.observations),
            ("actions", "action", reading.actions),
        )
    }
    lengths, returns, costs = episodes.totals[:, : episodes.count]
    return {
        "format": source.format,
        "episodes": episodes.count,
        "steps": steps,
        "observation_space": reading.observation_space,
        "action_space": reading.action_space,
        "columns": columns | reading.others,
        "returns": _spread(returns),
        "lengths": _spread(lengths),
        "costs": _spread(costs) if "cost" in part else None,
        "notes": reading.notes + episodes.notes,
    }


def _finite(batch: Arrays, name: str) -> np.ndarray:
    least = 0 if name == "cost" else -LARGEST_NUMBER
    for row in np.nonzero(~((least <= batch[name]) & (batch[name] <= LARGEST_NUMBER)))[0][:1]:
        raise InvalidError(f"episode {batch['episode'][row]} has {batch[name][row]} as its {name}")
    return batch[name].astype(np.float32)


def _spread(values: np.ndarray) -> dict[str, Any]:
    values = values.round(9 - int(np.log10(abs(values).max() or 1)))  # sums differ by their order
    found = dict(
        zip(PERCENTILES, np.percentile(values, [*PERCENTILES.values()]).tolist(), strict=True)
    )
    shares = (values - values.min()) / (np.ptp(values) or 1)
    counts = np.histogram(shares, BINS, (0, 1))[0].tolist()
    return {"mean": float(values.mean()), "std": float(values.std()), **found, "histogram": counts}


class Episodes:
    """An episode is the steps with one key, in their order, up to any that is marked as a last."""

    def __init__(self) -> None:
        self.count, self._open, self._keyed = 0, dict[int, int](), True
        self.totals = np.zeros((3, limits.EPISODES))
        """Each one's length, return and cost."""

    def number(self, batch: Arrays) -> np.ndarray:
        """Each step's episode, counted by their first steps."""
        zeros, self._keyed = np.zeros(len(batch["reward"]), int), "episode" in batch
        order = batch.get("episode", zeros).argsort(kind="stable")
        keys = batch.get("episode", zeros)[order]
        ended = (batch.get("terminated", zeros) + batch.get("truncated", zeros))[order] > 0
        firsts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]) | ended[:-1]))
        lasts, numbers = np.append(firsts[1:], len(keys)) - 1, np.empty(len(firsts), np.int32)
        for run in order[firsts].argsort().tolist():
            key = int(keys[firsts[run]])
            numbers[run] = number = self._open.pop(key, self.count)
            self.count += number == self.count
            if not ended[lasts[run]]:
                self._open[key] = number
        limits.require(self.count, limits.EPISODES, "episodes")
        found = np.empty(len(keys), np.int32)
        found[order] = numbers.repeat(lasts + 1 - firsts)
        for total, amounts in zip(
            self.totals, (1, batch["reward"], batch.get("cost", 0)), strict=True
        ):
            np.add.at(total, found, amounts)
        return found

    @property
    def notes(self) -> list[str]:
        if self._keyed or not self._open:
            return []
        length = self.totals[0, self.count - 1]
        return [f"The last {length:.0f} steps have no marked end, and count as one more episode."]
