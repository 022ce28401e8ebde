"""Commands for jobs and studies."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cli.client import Client, path, route
from cli.following import follow
from cli.output import AsJson, print_json, print_table, text
from cli.reading import EnvSettings, assignments, read_file
from core.common.errors import InvalidError
from core.common.names import fold

Id = Annotated[str, typer.Argument(help="A job's or a study's id.")]
Wait = Annotated[bool, typer.Option(help="Follow it to its end, or only print its id.")]
Limit = Annotated[int, typer.Option(min=1, help="The most to list.")]
Algorithm = Annotated[str, typer.Argument(help="udrl or cisr.")]


def _submit(kind: str, body: dict[str, Any], wait: bool, as_json: bool) -> None:
    client = Client.from_settings()
    item = client.post(path(kind), body)
    if wait:
        print(f"{item['id']} accepted", file=sys.stderr)
        follow(client, item, as_json)
    elif as_json:
        print_json(item)
    else:
        print(item["id"])


def _list(kind: str, limit: int, as_json: bool, columns: list[str], **query: Any) -> None:
    items = Client.from_settings().items(path(kind), limit, **query)
    if as_json:
        return print_json(items)
    shown = [
        {"progress": f"{i['progress']:.0%}", "created_at": i["created_at"][:19] + "Z"}
        for i in items
    ]
    print_table([item | short for item, short in zip(items, shown, strict=True)], columns)


def train(
    algorithm: Algorithm,
    env: Annotated[str, typer.Argument(help="An id from `reins envs`.")],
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
    job["params"] = assignments(params or [], "--set")
    job["env_kwargs"] = assignments(env_kwargs or [], "--env-set")
    _submit("jobs", job, wait, as_json)


def submit(
    file: Annotated[Path, typer.Argument(help="JSON or YAML; - for standard input.")],
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Submit the job or study in a file, and follow it."""
    body = read_file(file)
    _submit("studies" if "job" in map(fold, body) else "jobs", body, wait, as_json)


def jobs(
    status: str | None = None,
    algorithm: str | None = None,
    env: str | None = None,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first."""
    columns = ["id", "status", "progress", "algorithm", "env", "created_at", "name"]
    _list("jobs", limit, as_json, columns, status=status, algorithm=algorithm, env=env)


def studies(limit: Limit = 20, as_json: AsJson = False) -> None:
    """List studies, newest first."""
    _list("studies", limit, as_json, ["id", "status", "progress", "created_at", "name"])


def watch(id: Id, as_json: AsJson = False) -> None:
    """Follow a job or a study to its end, and print its result."""
    client = Client.from_settings()
    follow(client, client.get(route(id)), as_json)


def csv(id: Id) -> None:
    """Print a job's metrics, or a study's summary, as CSV."""
    source = route(id) if id.strip().startswith("study_") else route(id, "metrics")
    sys.stdout.buffer.write(Client.from_settings().send("GET", source, format="csv").content)


def cancel(id: Id, as_json: AsJson = False) -> None:
    """Stop a job or a study."""
    item = Client.from_settings().post(route(id, "cancel"))
    if as_json:
        return print_json(item)
    print(f"{item['id']} {item['status']}")


def delete(id: Id) -> None:
    """Remove an ended job or study, with all that it stored."""
    Client.from_settings().send("DELETE", route(id))


def envs(as_json: AsJson = False) -> None:
    """List the environments that the server runs."""
    items = Client.from_settings().get(path("envs"))["items"]
    if as_json:
        return print_json(items)
    rows = [item | {"env_kwargs": ", ".join(item["env_kwargs"])} for item in items]
    print_table(rows, ["id", "step_limit", "env_kwargs"])


def params(algorithm: Algorithm) -> None:
    """List an algorithm's parameters, with their defaults."""
    schemas = Client.from_settings().get("/openapi.json")["components"]["schemas"]
    fields = [schema.get("properties", {}) for schema in schemas.values()]
    specs = {f["algorithm"]["const"]: f for f in fields if "const" in f.get("algorithm", {})}
    if fold(algorithm) not in specs:
        raise InvalidError(f"the algorithm must be one of {', '.join(specs)}")

    def show(field: dict[str, Any], prefix: str) -> None:
        for name, part in schemas[field["$ref"].rpartition("/")[2]]["properties"].items():
            if "properties" in schemas.get(part.get("$ref", "").rpartition("/")[2], {}):
                show(part, f"{prefix}{name}.")
                continue
            default = f" = {text(part['default'])}" if part.get("default") is not None else ""
            print(f"{prefix}{name}{default}\n    {' '.join(part.get('description', '').split())}")

    show(specs[fold(algorithm)]["params"], "")


COMMANDS = (train, submit, jobs, studies, watch, csv, cancel, delete, envs, params)
