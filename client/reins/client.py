"""The way in: submitting, and finding what the server has."""

import shutil
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from reins.agents import Agent
from reins.connection import Connection, File, path
from reins.datasets import Dataset
from reins.records import Record
from reins.runs import Job, Study
from reins.tables import Listing, Row, Table

SLOWEST_BYTES_A_SECOND = 2**19
"""At which the server may read a file."""


class Client:
    """`url` and `token` default to REINS_URL and REINS_TOKEN, and then to a local server's own.

    A reply may take `timeout` seconds. A request that is lost is sent again for `patience` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 300,
        patience: float = 60,
    ) -> None:
        self.api = Connection(url, token, timeout, patience)
        """For any route by its path: `client.api.get("/v1/envs")`."""

    def submit(
        self,
        algorithm: str,
        env: str | None = None,
        *,
        dataset: Dataset | str | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
        seed: int = 0,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
        **more_params: Any,
    ) -> Job:
        """Queue a job and return at once. Any further keyword is one of its `params`."""
        job = _job(algorithm, env, dataset, env_kwargs, {**(params or {}), **more_params})
        return Job(self.api, self.api.post(path("jobs"), job | {"seed": seed, "name": name}))

    def train(
        self, algorithm: str, env: str | None = None, *, progress: bool = True, **settings: Any
    ) -> Job:
        """As `submit`, but wait for the job. Raises NotSucceededError if it ends with no agent."""
        job = self.submit(algorithm, env, **settings)
        try:
            job.wait(progress=progress).check()
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"The job goes on: client.job({job.id!r}) finds it.")
            raise
        for warning in job.warnings:
            warnings.warn(f"{job.id}: {warning}", stacklevel=2)
        return job

    def submit_study(
        self,
        algorithm: str,
        env: str | None = None,
        *,
        dataset: Dataset | str | None = None,
        grid: Mapping[str, Iterable[Any]] | None = None,
        seeds: Iterable[int] | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
        name: str | None = None,
        params: Mapping[str, Any] | None = None,
        **more_params: Any,
    ) -> Study:
        """Queue a job for each seed and each mix of `grid`, whose keys are as `params.clip`."""
        job = _job(algorithm, env, dataset, env_kwargs, {**(params or {}), **more_params})
        study = {"job": job, "grid": grid or {}, "seeds": seeds, "name": name}
        return Study(self.api, self.api.post(path("studies"), study))

    def upload(
        self, file: str | Path, *, name: str | None = None, **columns: str | Iterable[str] | None
    ) -> Dataset:
        """Store a CSV or Parquet file, or a Minari dataset's folder or zip.

        Further keywords say which column is what, such as `episode="Store"`.
        """
        file = Path(file).expanduser()
        query = {k: v if isinstance(v, str | None) else ",".join(v) for k, v in columns.items()}
        query["name"] = name or file.resolve().stem
        with TemporaryDirectory() as scratch:
            if file.is_dir():
                file = Path(shutil.make_archive(f"{scratch}/log", "zip", file))
            seconds = self.api.timeout + file.stat().st_size / SLOWEST_BYTES_A_SECOND
            reply = self.api.send("POST", path("datasets"), File(file), query, timeout=seconds)
        return Dataset(self.api, reply.json())

    def dataset(self, id: str) -> Dataset:
        return self._one(Dataset, id)

    def datasets(self, *, limit: int | None = None) -> Listing[Dataset]:
        return self._all(Dataset, limit)

    def job(self, id: str) -> Job:
        return self._one(Job, id)

    def study(self, id: str) -> Study:
        return self._one(Study, id)

    def agent(self, id: str) -> Agent:
        return self._one(Agent, id)

    def jobs(
        self,
        *,
        name: str | None = None,
        status: str | None = None,
        algorithm: str | None = None,
        env: str | None = None,
        limit: int | None = None,
    ) -> Listing[Job]:
        """Newest first. `name` is any part of a job's, in any letter case."""
        return self._all(Job, limit, name=name, status=status, algorithm=algorithm, env=env)

    def studies(self, *, limit: int | None = None) -> Listing[Study]:
        return self._all(Study, limit)

    def agents(self, *, limit: int | None = None) -> Listing[Agent]:
        return self._all(Agent, limit)

    def envs(self) -> Table[Row]:
        return Table(self.api.items(path("envs")))

    def dashboard_link(self) -> str:
        """It signs a browser in, once."""
        return f"{self.api.url}/#code={self.api.post(path('sign-in-codes'))['code']}"

    def _one[R: Record](self, kind: type[R], id: str) -> R:
        return kind(self.api, self.api.get(path(kind.KIND, id)))

    def _all[R: Record](self, kind: type[R], limit: int | None, **filters: Any) -> Listing[R]:
        found = self.api.items(path(kind.KIND), limit, **filters)
        return Listing(kind(self.api, fields) for fields in found)

    def close(self) -> None:
        self.api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.api.url!r})"


def _job(algorithm: str, env: Any, dataset: Any, kwargs: Any, params: Any) -> dict[str, Any]:
    task = {"env": env, "dataset": getattr(dataset, "id", dataset), "env_kwargs": kwargs or {}}
    return {"algorithm": algorithm, **task, "params": params}
