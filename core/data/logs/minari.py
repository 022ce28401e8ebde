"""A zipped Minari folder. Only its numbers and its spaces are read, never its environment."""

import json
import math
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import ZipFile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet
from gymnasium import Space, spaces

from core.common.errors import InvalidError
from core.data.logs import limits
from core.data.logs.spaced import SpacedSource
from core.data.steps import concatenate
from core.envs.observations import VECTOR, Arrays
from core.envs.spaces import Description, describe, leaves

METADATA = re.compile(r"((.*/)?data/)?metadata\.json")
METADATA_BYTES = 2**24
BATCH_NUMBERS = 2**19
PLAIN = {"reward": "rewards", "terminated": "terminations", "truncated": "truncations"}

Fetch = Callable[[tuple], np.ndarray]
"""Gives the array at a path within one episode."""


def read(archive: ZipFile, scratch: Path, cost: str | None) -> SpacedSource:
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.require(unpacked, limits.FILE_BYTES, "bytes when it is unpacked")
    found = list(filter(METADATA.fullmatch, archive.namelist()))
    if len(found) != 1:
        raise InvalidError(
            f"the zip has {len(found) or 'no'} Minari datasets in it; zip one dataset's folder,"
            " with its data/metadata.json. Upload a CSV as it is, and save a spreadsheet as CSV"
        )
    limits.require(archive.getinfo(found[0]).file_size, METADATA_BYTES, "bytes of metadata")
    about, folder = json.loads(archive.read(found[0])), found[0].removesuffix("metadata.json")
    seen, done = (
        describe(_space(json.loads(about[f"{name}_space"]))) for name in ("observation", "action")
    )
    limits.require_size(about.get("total_steps", 0), _width(seen) + _width(done))
    episodes = (
        _hdf5_episodes(archive, f"{folder}main_data.hdf5", scratch)
        if about.get("data_format", "hdf5") == "hdf5"
        else _arrow_episodes(archive, folder)
    )
    steps = (_steps(fetch, key, seen, done, cost) for key, fetch in enumerate(episodes))
    return SpacedSource("minari", seen, done, _batched(steps))


def _space(given: dict[str, Any]) -> Space:
    match given["type"]:
        case "Box":
            low, high = (np.array(given[end], given["dtype"]) for end in ("low", "high"))
            return spaces.Box(low, high, dtype=low.dtype)
        case "Discrete":
            return spaces.Discrete(given["n"], start=given["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(given["nvec"], given["dtype"], start=given["start"])
        case "MultiBinary":
            return spaces.MultiBinary(given["n"])
        case "Tuple":
            return spaces.Tuple(map(_space, given["subspaces"]))
        case "Dict":
            return spaces.Dict({key: _space(part) for key, part in given["subspaces"].items()})
        case "Text":
            return spaces.Text(1)
    raise InvalidError(f"{str(given['type'])[:40]} spaces are not supported")


def _numbered(space: Description) -> dict[tuple, int]:
    """The size of each part that is not text."""
    parts = (each for each in leaves(space) if each[1]["type"] != "Text")
    return {path: math.prod(leaf.get("shape", ())) for path, leaf in parts}


def _width(space: Description) -> int:
    return sum(_numbered(space).values())


def _steps(
    fetch: Fetch, key: int, seen: Description, done: Description, cost: str | None
) -> Arrays:
    steps = {name: fetch((theirs,)).ravel() for name, theirs in PLAIN.items()}
    # An episode has one more observation than steps. In Arrow, all else is padded to match.
    count = len(fetch(("observations", *next(iter(_numbered(seen)))))) - 1
    steps = {name: column[:count] for name, column in steps.items()}
    for name, theirs, space in ((VECTOR, "observations", seen), ("action", "actions", done)):
        parts = [
            fetch((theirs, *path))[:count].reshape(count, size)
            for path, size in _numbered(space).items()
        ]
        steps[name] = np.hstack(parts)
    if cost:
        steps["cost"] = fetch(("infos", cost)).ravel()[-count:]
    if any(len(column) != count for column in steps.values()):
        raise InvalidError(f"episode {key} does not have one more observation than steps")
    return steps | {"episode": np.full(count, key)}


def _batched(episodes: Iterable[Arrays]) -> Iterator[Arrays]:
    waiting, size = [], 0
    for steps in episodes:
        waiting.append(steps)
        if (size := size + steps[VECTOR].size) > BATCH_NUMBERS:
            yield concatenate(waiting)
            waiting, size = [], 0
    if size:
        yield concatenate(waiting)


def _hdf5_episodes(archive: ZipFile, name: str, scratch: Path) -> Iterator[Fetch]:
    with TemporaryFile(dir=scratch) as copy:
        with archive.open(name) as member:
            shutil.copyfileobj(member, copy)
        with h5py.File(copy, "r") as file:
            for episode in sorted(file, key=lambda name: int(name.removeprefix("episode_"))):
                yield partial(_from_hdf5, _child(file, episode))


def _child(group: Any, name: str) -> Any:
    if not isinstance(link := group.get(name, getlink=True), h5py.HardLink):
        raise InvalidError(f"'{name}' is {'a link' if link else 'missing'} in the HDF5 file")
    return group[name]


def _from_hdf5(node: Any, path: tuple) -> np.ndarray:
    for key in path:
        node = _child(node, f"_index_{key}" if isinstance(key, int) else key.replace("/", "?"))
    if node.external or node.is_virtual or node.dtype.kind not in "biuf":
        raise InvalidError(f"'{node.name}' must be numbers that lie in the HDF5 file itself")
    limits.require_size(len(node), node.size // max(len(node), 1))
    return node[()]


def _arrow_episodes(archive: ZipFile, folder: str) -> Iterator[Fetch]:
    pattern = re.compile(re.escape(folder) + r"(\d+)/part-0\.(arrow|parquet)")
    found = filter(None, map(pattern.fullmatch, archive.namelist()))
    for match in sorted(found, key=lambda match: int(match[1])):
        data = pa.BufferReader(archive.read(match[0]))
        arrow = match[2] == "arrow"
        table = pa.ipc.open_file(data).read_all() if arrow else pyarrow.parquet.read_table(data)
        yield partial(_from_arrow, table)


def _from_arrow(table: pa.Table, path: tuple) -> np.ndarray:
    column = table[path[0]].combine_chunks()
    for key in path[1:]:
        column = column.field(str(key))
    values = column.flatten() if hasattr(column.type, "value_type") else column
    return values.cast(pa.float64(), safe=False).to_numpy(False).reshape(len(column), -1)
