"""Follows a job or a study to its end, and shows how it went."""

import sys
import time
from typing import Any

import typer

from cli.client import Client, Exit, RefusedError, route
from cli.output import print_fields, print_json, print_table, text

OUTAGE_SECONDS = 60
TEACHER_COLUMNS = ("teacher", "success_rate", "average_return", "training_failures", "agent_id")


def _wait(client: Client, item: dict[str, Any]) -> dict[str, Any]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(item["status"], total=1)
        answered = time.monotonic()
        while item["status"] in ("queued", "running"):
            try:
                item = client.get(route(item["id"]), wait=0.5)
                answered = time.monotonic()
            except RefusedError as error:
                # The job outlives a restart of the server, so this should too.
                if error.exit != Exit.UNREACHABLE or time.monotonic() - answered > OUTAGE_SECONDS:
                    raise
                time.sleep(0.5)
            bar.update(task, completed=item["progress"], description=item["status"])
    return item


def _show(item: dict[str, Any]) -> None:
    print(f"{item['id']} {item['status']}")
    if "summary" in item:
        rows = [{**row, **row["setting"]} for row in item["summary"]]
        varied = [name for name in item["grid"] if name != "params.teachers"]
        figures = {name: None for row in item["summary"] for name in row if name != "setting"}
        print_table(rows, [*varied, *figures])
        print("jobs:", ", ".join(f"{count} {status}" for status, count in item["counts"].items()))
        return
    result = dict(item["result"] or {})
    if teachers := result.pop("teachers", None):
        print_table(teachers, TEACHER_COLUMNS)
        result |= {row["teacher"]: row["rule_text"] for row in teachers if row.get("rule_text")}
    print_fields(result)
    for warning in item["warnings"]:
        print(f"warning: {text(warning)}", file=sys.stderr)
    if item["error"]:
        print(f"error: {text(item['error']['message'])}", file=sys.stderr)


def follow(client: Client, item: dict[str, Any], as_json: bool) -> None:
    try:
        item = _wait(client, item)
    except KeyboardInterrupt:
        id = item["id"]
        print(
            f"\nIt goes on. `reins watch {id}` follows it; `reins cancel {id}` stops it.",
            file=sys.stderr,
        )
        raise typer.Exit(130) from None
    (print_json if as_json else _show)(item)
    raise typer.Exit(
        {"succeeded": 0, "failed": Exit.FAILED, "cancelled": Exit.CANCELLED}[item["status"]]
    )
