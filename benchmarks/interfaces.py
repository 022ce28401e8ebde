"""Times every route, command and page: on a small database, then with 100,000 jobs and 5M rows."""

import json
import tempfile
import time
import warnings

import sqlalchemy as sa

from benchmarks.service import run_job, running, seconds
from core.store import tables
from tests.support.browser import chromium
from tests.support.jobs import cisr, udrl
from tests.support.servers import Stack

JOBS, ROWS_A_JOB, LONG_ROWS = 100_000, 49, 100_000
TINY = udrl(steps=100)


def fill(db, job_id):
    """Copy a real job, its agent and its rows many times over, and give it 100,000 rows itself."""
    jobs, metrics, agents = tables.jobs, tables.metrics, tables.agents

    def counting(first, last):
        numbers = sa.select(sa.literal(first, sa.BigInteger).label("n")).cte(
            recursive=True, nesting=True
        )
        numbers = numbers.union_all(sa.select(numbers.c.n + 1).where(numbers.c.n < last))
        return sa.select(numbers.c.n).subquery().c.n

    def copy(connection, table, where, **changed):
        values = {c.name: changed.get(c.name, c) for c in table.c if c.name != "number"}
        source = sa.select(*values.values()).where(where)
        connection.execute(table.insert().from_select(list(values), source))

    with db.write() as connection, warnings.catch_warnings(action="ignore"):  # cross joins
        n = counting(1, JOBS)
        name = "job_copy" + sa.cast(n, sa.Text)
        old = jobs.c.finished_at - 86_400
        copy(
            connection,
            jobs,
            (jobs.c.id == job_id) & (n > 0),
            id=name,
            last_seq=sa.literal(ROWS_A_JOB),
            finished_at=old,
        )
        blobs = {"data": sa.literal(b""), "experience": sa.null()}
        copy(
            connection, agents, (agents.c.job_id == job_id) & (n > 0), id=name, job_id=name, **blobs
        )
        first, seq = (metrics.c.job_id == job_id) & (metrics.c.seq == 1), counting(1, ROWS_A_JOB)
        copy(connection, metrics, first & (n > 0) & (seq > 0), job_id=name, seq=seq)

        row = json.loads(connection.scalar(sa.select(metrics.c.row).where(first)))
        connection.execute(metrics.delete().where(metrics.c.job_id == job_id))
        long = [row | {"seq": s, "step": s * 100, "loss": 1 / s} for s in range(1, LONG_ROWS + 1)]
        connection.execute(
            metrics.insert(),
            [{"job_id": job_id, "seq": r["seq"], "row": json.dumps(r)} for r in long],
        )
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(last_seq=LONG_ROWS))
        if not db.sqlite:
            connection.exec_driver_sql("ANALYZE")  # as autovacuum would have by now


def routes(stack, job, lake, study):
    agent, query = f"agents/{job['result']['agent_id']}", {"observation": [0, 0, 0, 0]}
    last = stack.metrics(job["id"])[-1]["seq"]
    reads = {
        "/healthz": "../healthz",
        "/readyz": "../readyz",
        "/metrics": "../metrics",
        "/openapi.json": "../openapi.json",
        "envs": "envs",
        "jobs": "jobs",
        "jobs, filtered": "jobs?status=succeeded&algorithm=cisr&env=reins/FrozenLake-v0",
        "jobs, filtered to none": "jobs?status=succeeded&algorithm=udrl&env=reins/FrozenLake-v0",
        "jobs, a late page": "jobs?after=40",
        "job": f"jobs/{job['id']}",
        "metrics, polling": f"jobs/{job['id']}/metrics?after={last - 10}",
        "metrics, thinned": f"jobs/{job['id']}/metrics?thin=true",
        "metrics, all as CSV": f"jobs/{job['id']}/metrics?format=csv",
        "events, all": f"jobs/{job['id']}/events",
        "traces": f"jobs/{lake['id']}/traces",
        "agents": "agents",
        "agent": agent,
        "video": f"{agent}/video?desired_return=100&seed=0",
        "export, onnx": f"{agent}/export",
        "export, safetensors": f"{agent}/export?format=safetensors",
        "studies": "studies",
        "study": f"studies/{study['id']}",
        "study as CSV": f"studies/{study['id']}?format=csv",
    }
    posts = {
        "act": (f"{agent}/act", query),
        "act, batch of 1,000": (f"{agent}/act/batch", {"items": [query] * 1000}),
        "rollouts, 10": (f"{agent}/rollouts", {"command": {"desired_return": 100}, "seed": 0}),
        "lakes/play": ("lakes/play", {"intervention": "back:6", "actions": [2, 0] * 50}),
        "sign-in-codes": ("sign-in-codes", None),
    }
    for name, path in reads.items():
        yield f"GET {name}", lambda path=path: stack.client.get(f"/v1/{path}").raise_for_status()
    for name, (path, body) in posts.items():
        yield f"POST {name}", lambda path=path, body=body: stack.post(path, body)
    for name, kind, body in (
        ("job", "jobs", udrl()),
        ("study of 100", "studies", {"job": udrl(), "seeds": [*range(100)]}),
    ):

        def cycle(kind=kind, body=body):
            path = f"{kind}/{stack.post(kind, body)['id']}"
            stack.post(f"{path}/cancel")
            stack.client.delete(f"/v1/{path}").raise_for_status()

        yield f"submit, cancel and delete a {name}", cycle


def commands(stack, job):
    agent = job["result"]["agent_id"]
    (stack.folder / "job.json").write_text(json.dumps(TINY))
    cancelled = stack.post(f"jobs/{stack.submit(udrl(steps=10**6))}/cancel")["id"]
    lines = [
        "--help",
        "token",
        "dashboard",
        "migrate",
        "jobs",
        "studies",
        "agents",
        "envs",
        "params udrl",
    ]
    lines += [
        "train udrl CartPole-v1 --set total_steps=100",
        "submit job.json",
        f"watch {job['id']}",
    ]
    lines += [
        f"csv {job['id']}",
        f"cancel {cancelled}",
        f"act {agent} [0,0,0,0]",
        f"rollout {agent} --return 100",
    ]
    lines += [f"video {agent} --return 100 -o out", f"export {agent} -o out"]
    for words in map(str.split, lines):
        yield f"reins {words[0]}", lambda words=words: stack.cli(*words, check=True)
    doomed = [stack.run(TINY)["id"] for _ in range(4)]
    yield "reins delete", lambda: stack.cli("delete", doomed.pop(), check=True)


def pages(stack, page, job, lake, study):
    page.goto(stack.cli("dashboard").stdout.strip())
    page.wait_for_selector("table")
    shown = {
        "jobs": ("jobs", "table"),
        "new job": ("new", "form"),
        "UDRL job": (f"jobs/{job['id']}", ".chart[data-points] >> nth=3"),
        "CISR job": (f"jobs/{lake['id']}", "canvas.lake"),
        "agents": ("agents", "table"),
        "agent, with both films": (f"agents/{job['result']['agent_id']}", "img.screen >> nth=1"),
        "studies": ("studies", "table"),
        "study": (f"studies/{study['id']}", "table >> nth=1"),
        "lake": ("lake", "text=Steps 0"),
    }
    for name, (path, selector) in shown.items():

        def load(path=path, selector=selector):
            page.goto("about:blank")
            page.goto(f"{stack.url}/#/{path}")
            page.wait_for_selector(selector)

        yield f"page: {name}", load
    page.goto("about:blank")


def measure(stack, page, job, lake, study):
    times = {}
    for cases in (
        routes(stack, job, lake, study),
        commands(stack, job),
        pages(stack, page, job, lake, study),
    ):
        for name, action in cases:
            first = seconds(action)  # it may have a process to start, so it is left out
            times[name] = seconds(action, 3 if first > 0.05 else 25)
    return times


def main():
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        with Stack(folder) as stack:
            ready = time.perf_counter() - started
            stack.run(TINY)
            done = time.perf_counter() - started
            print(f"reins serve: ready in {ready:.1f} s, first job done at {done:.1f} s\n")
    columns = []
    for postgres in (False, True):
        with running(postgres=postgres) as stack, chromium() as browser:
            study = run_job(stack.client, {"job": TINY, "seeds": [*range(50)]}, "studies")
            made = (stack.run(udrl(steps=60_000)), stack.run(cisr(units=11)), study)
            page = browser.new_page()
            columns.append(measure(stack, page, *made))
            fill(stack.database(), made[0]["id"])
            columns.append(measure(stack, page, *made))
    print("| ms | SQLite, small | SQLite, large | PostgreSQL, small | PostgreSQL, large |")
    print("|---|--:|--:|--:|--:|")
    for name in columns[0]:
        cells = [f"{times[name] * 1e3:,.{int(times[name] < 0.01)}f}" for times in columns]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
