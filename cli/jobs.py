"""Commands for jobs and studies."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cli.following import follow
from cli.output import AsJson, print_json, print_records, print_table
from cli.reading import EnvSettings, assignments, read_file
from cli.server import connect, find
from core.common.errors import InvalidError
from core.common.names import fold
from reins import Job, Study
from reins.connection import path
from reins.tables import exactly

Id = Annotated[str, typer.Argument(help="A job's or a study's id.")]
JobId = Annotated[str, typer.Argument(help="An id from `reins jobs`.")]
Wait = Annotated[bool, typer.Option(help="Follow it to its end, or only print its id.")]
Limit = Annotated[int, typer.Option(min=1, help="The most to list.")]
Algorithm = Annotated[str, typer.Argument(help="udrl or cisr.")]


def _submit(kind: type[Job | Study], body: dict[str, Any], wait: bool, as_json: bool) -> None:
    api = connect().api
    run = kind(api, api.post(path(kind.KIND), body))
    if wait:
        print(f"{run.id} accepted", file=sys.stderr)
        follow(run, as_json)
    elif as_json:
        print_json(run.fields)
    else:
        print(run.id)


def _report(run: Job | Study, as_json: bool) -> None:
    if as_json:
        return print_json(run.fields)
    print(run.id, run.fields["status"])


def train(
    algorithm: Algorithm,
    env: Annotated[str | None, typer.Argument(help="An id from `reins envs`.")] = None,
    dataset: Annotated[str | None, typer.Option(help="An id from `reins upload`.")] = None,
    params: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="A parameter; `reins params ALGORITHM` lists them."
        ),
    ] = None,
    env_kwargs: EnvSettings = None,
    seed: int = 0,
    name: str | None = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Submit a job, show its progress and print its result."""
    job: dict[str, Any] = {"algorithm": algorithm, "env": env, "seed": seed, "name": name}
    job["dataset"] = dataset
    job["params"] = assignments(params or [], "--set")
    job["env_kwargs"] = assignments(env_kwargs or [], "--env-set")
    _submit(Job, job, wait, as_json)


def submit(
    file: Annotated[Path, typer.Argument(help="JSON or YAML; - for standard input.")],
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Submit the job or study in a file, and follow it."""
    body = read_file(file)
    _submit(Study if "job" in map(fold, body) else Job, body, wait, as_json)


def jobs(
    name: Annotated[str | None, typer.Option(help="Any part of the name.")] = None,
    status: str | None = None,
    algorithm: str | None = None,
    env: str | None = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first."""
    found = connect().jobs(name=name, status=status, algorithm=algorithm, env=env, limit=limit)
    print_records(found, as_json)


def studies(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List studies, newest first."""
    print_records(connect().studies(limit=limit), as_json)


def watch(id: Id, as_json: AsJson = False) -> None:
    """Follow a job or a study to its end, and print its result."""
    follow(find(id), as_json)


def csv(id: Id) -> None:
    """Print a job's metrics, or a study's summary, as CSV."""
    sys.stdout.buffer.write(find(id).csv().encode())


def finish(id: JobId, wait: Wait = True, as_json: AsJson = False) -> None:
    """Stop a job's learning now, and keep its agent."""
    (follow if wait else _report)(connect().job(id).finish(), as_json)


def cancel(id: Id, as_json: AsJson = False) -> None:
    """Stop a job or a study. A job that is cancelled stores no agent."""
    _report(find(id).cancel(), as_json)


def rename(id: JobId, name: str) -> None:
    """Give a job another name."""
    connect().job(id).rename(name)


def delete(id: Id) -> None:
    """Remove an ended job or study, with all that it stored, or a dataset."""
    (connect().dataset(id) if fold(id).startswith("dataset_") else find(id)).delete()


def envs(as_json: AsJson = False) -> None:
    """List the environments that the server runs."""
    items = connect().envs()
    if as_json:
        return print_json(items)
    rows = [item | {"env_kwargs": ", ".join(item["env_kwargs"])} for item in items]
    print_table(rows, ["id", "step_limit", "env_kwargs"])


def params(algorithm: Algorithm) -> None:
    """List an algorithm's parameters, with their defaults."""
    schemas = connect().api.get("/openapi.json")["components"]["schemas"]
    fields = [schema.get("properties", {}) for schema in schemas.values()]
    specs = {f["algorithm"]["const"]: f for f in fields if "const" in f.get("algorithm", {})}
    if fold(algorithm) not in specs:
        raise InvalidError(f"the algorithm must be one of {', '.join(specs)}")

    def show(field: dict[str, Any], prefix: str) -> None:
        for name, part in schemas[field["$ref"].rpartition("/")[2]]["properties"].items():
            if "properties" in schemas.get(part.get("$ref", "").rpartition("/")[2], {}):
                show(part, f"{prefix}{name}.")
                continue
            default = f" = {exactly(part['default'])}" if part.get("default") is not None else ""
            print(f"{prefix}{name}{default}\n    {' '.join(part.get('description', '').split())}")

    show(specs[fold(algorithm)]["params"], "")


COMMANDS = (train, submit, jobs, studies, watch, csv, finish, cancel, rename, delete, envs, params)
