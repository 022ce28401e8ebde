"""Follows a job or a study to its end, and shows how it went."""

import sys

import typer

from cli.output import Exit, print_fields, print_json, print_table
from reins import Job, Study
from reins.tables import text

TEACHER_COLUMNS = (
    *("teacher", "success_rate", "average_return", "training_failures", "agent_id"),
    *(
        "average_cost",
        "training_cost",
        "evaluation_failures",
        "search_failures",
        "search_evaluation_failures",
    ),
)
EXITS = {"succeeded": 0, "failed": Exit.FAILED, "cancelled": Exit.CANCELLED}


def _show(run: Job | Study) -> None:
    print(run.id, run.status)
    if isinstance(run, Study):
        print_table(run.details())
        print("jobs:", ", ".join(f"{count} {status}" for status, count in run.counts.items()))
        return
    result = dict(run.result or {})
    if teachers := result.pop("teachers", None):
        costless = not run.params.get("cost")
        print_table(teachers, [c for c in TEACHER_COLUMNS if not (costless and "cost" in c)])
        result |= {text(row["teacher"]): row["rule_text"] for row in teachers if "rule_text" in row}
    if "best_success_rate" in result:
        result["best possible success rate"] = result.pop("best_success_rate")
    print_fields(result)
    for warning in run.warnings:
        print(f"warning: {text(warning)}", file=sys.stderr)
    if run.error:
        print(f"error: {text(run.error['message'])}", file=sys.stderr)


def follow(run: Job | Study, as_json: bool) -> None:
    try:
        run.wait(progress=sys.stderr.isatty())
    except KeyboardInterrupt:
        print(
            f"\nIt goes on. `reins watch {run.id}` follows it; `reins cancel {run.id}` stops it.",
            file=sys.stderr,
        )
        raise typer.Exit(130) from None
    if as_json:
        print_json(run.fields)
    else:
        _show(run)
    raise typer.Exit(EXITS[run.status])
