"""Times every route, command, client call and page, on a small database and on a large one.

Name `sqlite` or `postgresql` to time only that one.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import gymnasium
import sqlalchemy as sa

from benchmarks.service import run_job, running, seconds
from core.store import tables
from reins import Client
from tests.support import logs, tasks  # noqa: F401 (it registers the log's environment)
from tests.support.browser import chromium
from tests.support.jobs import cisr, udrl
from tests.support.servers import TOKEN, Stack, until

JOBS, ROWS_A_JOB, LONG_ROWS = 100_000, 49, 100_000
TEACHERS, UNITS = 64, 200
ROOT = Path(__file__).parents[1]
TINY = udrl(steps=100)


def fill(engine, job_id):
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

    with engine.begin() as connection, warnings.catch_warnings(action="ignore"):  # cross joins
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
        copy(connection, agents, (agents.c.job_id == job_id) & (n > 0), id=name, job_id=name)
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
        if engine.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")  # as autovacuum would have by now


def widen(engine, job_id):
    """Give a CISR job the rows of the most teachers and units that one can have."""
    jobs, metrics = tables.jobs, tables.metrics
    with engine.begin() as connection:
        own = metrics.c.job_id == job_id
        first = connection.execute(sa.select(metrics).where(own & (metrics.c.seq == 1))).one()
        connection.execute(metrics.delete().where(own))
        rows = []
        for index in range(TEACHERS * UNITS):
            teacher, unit = divmod(index, UNITS)
            mix = {"sr1": 1 + unit % 3, "hr": 2}
            row = {"seq": index + 1, "teacher": f"t{teacher}", "unit": unit, "interventions": mix}
            text = json.dumps(json.loads(first.row) | row)
            rows.append({**first._mapping, "seq": index + 1, "row": text})
        connection.execute(metrics.insert(), rows)
        spec = connection.scalar(sa.select(jobs.c.spec).where(jobs.c.id == job_id))
        spec["params"]["units"] = UNITS
        wide = jobs.update().where(jobs.c.id == job_id).values(last_seq=len(rows), spec=spec)
        connection.execute(wide)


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
        "jobs, by a name that none has": "jobs?name=nobody",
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
        "jobs/check": ("jobs/check", cisr()),
        "finish": (f"jobs/{finished(stack)}/finish", None),
    }
    for name, path in reads.items():
        yield f"GET {name}", lambda path=path: stack.client.get(f"/v1/{path}").raise_for_status()
    for name, (path, body) in posts.items():
        yield f"POST {name}", lambda path=path, body=body: stack.post(path, body)
    renamed = f"/v1/jobs/{job['id']}"
    yield "PATCH job", lambda: stack.client.patch(renamed, json={"name": "x"}).raise_for_status()
    for name, kind, body in (
        ("job", "jobs", udrl()),
        ("study of 100", "studies", {"job": udrl(), "seeds": [*range(100)]}),
    ):

        def cycle(kind=kind, body=body):
            path = f"{kind}/{stack.post(kind, body)['id']}"
            stack.post(f"{path}/cancel")
            stack.client.delete(f"/v1/{path}").raise_for_status()

        yield f"submit, cancel and delete a {name}", cycle


def finished(stack):
    """The id of a job that was told to finish, which may be told again."""
    job = Client(stack.url, TOKEN).submit("udrl", "CartPole-v1", total_steps=10**7)
    until(job.metrics)
    return job.finish().wait(progress=False).id


def calls(stack, job, study):
    client, env = Client(stack.url, TOKEN), gymnasium.make("CartPole-v1")
    job, study = client.job(job["id"]), client.study(study["id"])
    agent = job.agent
    local, episode = agent.download(), {"seed": 0, "max_steps": 100}
    assert agent.play(env, **episode).length == 100
    found = {
        "train, 100 steps": lambda: client.train(**TINY, progress=False),
        "jobs(limit=20)": lambda: client.jobs(limit=20),
        "jobs(), as a table": lambda: client.jobs()._repr_html_(),
        "jobs(), read to the end": lambda: len(client.jobs()),
        "agents(), as a table": lambda: client.agents()._repr_html_(),
        "studies()": client.studies,
        "envs()": client.envs,
        "job.metrics()": job.metrics,
        "job.csv()": job.csv,
        "job.agent": lambda: job.agent,
        "job.rename": lambda: job.rename("x"),
        "study.jobs": lambda: study.jobs,
        "a study, as a table": lambda: client.study(study.id)._repr_html_(),
        "act": lambda: agent.act([0, 0, 0, 0]),
        "predict, 64": lambda: agent.predict([[0, 0, 0, 0]] * 64),
        "play, 100 steps": lambda: agent.play(env, **episode),
        "rollouts, 10": lambda: agent.rollouts(desired_return=100, seed=0),
        "video": lambda: agent.video(desired_return=100, seed=0),
        "download": agent.download,
        "play downloaded, 100 steps": lambda: local.play(env, **episode),
    }
    return [(f"client: {name}", call) for name, call in found.items()]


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
        f"finish {finished(stack)}",
        f"rename {job['id']} x",
        f"act {agent} [0,0,0,0]",
        f"rollout {agent} --return 100",
    ]
    lines += [f"video {agent} --return 100 -o out", f"export {agent} -o out"]
    for words in map(str.split, lines):
        yield f"reins {words[0]}", lambda words=words: stack.cli(*words, check=True)
    doomed = [stack.run(TINY)["id"] for _ in range(4)]
    yield "reins delete", lambda: stack.cli("delete", doomed.pop(), check=True)


def datasets(stack, page, episodes):
    """All that is for logs and budgets. The large log has 200,000 steps."""
    client, file = Client(stack.url, TOKEN), stack.folder / "log.csv"
    file.write_text(logs.table(episodes=episodes))
    dataset = client.upload(file)
    job = client.train("udrl", dataset=dataset, rounds=1, progress=False)
    cost = {"reward_above": 0}
    budgeted = client.train("udrl", "CartPole-v1", total_steps=4_000, cost=cost, progress=False)
    agent, query = job.agent, {"observation": {"obs_question": 0.5}, "command": {"max_cost": 9}}
    yield "GET datasets", lambda: stack.get("datasets")
    yield "GET dataset", lambda: stack.get(f"datasets/{dataset.id}")
    yield "POST act, a log's agent", lambda: stack.post(f"agents/{agent.id}/act", query)
    yield "client: upload and delete", lambda: client.upload(file).delete()
    yield "client: datasets()", lambda: client.datasets()._repr_html_()
    yield (
        "client: train on a log, 1 round",
        lambda: client.train("udrl", dataset=dataset, rounds=1, progress=False),
    )
    yield "client: rollouts, 10, saved", lambda: budgeted.agent.rollouts(max_cost=9, save_as="x")
    yield "reins upload", lambda: stack.cli("upload", file, check=True)
    yield "reins datasets", lambda: stack.cli("datasets", check=True)
    shown = {
        "datasets": ("datasets", "table"),
        "new dataset": ("new-dataset", "form"),
        "dataset": (f"datasets/{dataset.id}", "form"),
        "a log's agent": (f"agents/{agent.id}", "form"),
        "agent, with a frontier": (f"agents/{budgeted.agent.id}", "img.screen >> nth=1"),
    }
    yield from loads(stack, page, shown)


def pages(stack, page, job, lake, study):
    page.goto(stack.cli("dashboard").stdout.strip())
    page.wait_for_selector("table")
    shown = {
        "jobs": ("jobs", "table"),
        "jobs, searched": ("jobs?name=nobody", "text=No job matches"),
        "new job": ("new", "[name='params.total_steps'][placeholder$='000']"),
        "run again": (f"new?from={job['id']}", "form"),
        "new study": ("new-study", "form"),
        "UDRL job": (f"jobs/{job['id']}", ".chart[data-points] >> nth=2"),
        "CISR job": (f"jobs/{lake['id']}", "canvas.lake"),
        "compare": (f"compare?jobs={job['id']},{lake['id']}", ".chart[data-points] >> nth=2"),
        "agents": ("agents", "table"),
        "agent, with both films": (f"agents/{job['result']['agent_id']}", "img.screen >> nth=1"),
        "studies": ("studies", "table"),
        "study": (f"studies/{study['id']}", "table >> nth=1"),
        "lake": ("lake", "text=Steps 0"),
    }
    yield from loads(stack, page, shown)


def loads(stack, page, shown):
    for name, (path, selector) in shown.items():

        def load(path=path, selector=selector):
            page.goto("about:blank")
            page.goto(f"{stack.url}/#/{path}")
            page.wait_for_selector(selector)

        yield f"page: {name}", load
    page.goto("about:blank")


def measure(stack, page, job, lake, study, episodes):
    times = {}
    for cases in (
        routes(stack, job, lake, study),
        calls(stack, job, study),
        commands(stack, job),
        pages(stack, page, job, lake, study),
        datasets(stack, page, episodes),
    ):
        for name, action in cases:
            first = seconds(action)  # it may have a process to start, so it is left out
            times[name] = seconds(action, 1 if first > 3 else 3 if first > 0.05 else 25)
    return times


def installing(folder):
    """The client alone, in a new environment each time, with pip's cache as it is."""
    sources = {"a path": ROOT / "client", "a git URL": f"git+file://{ROOT}#subdirectory=client"}
    for name, source in sources.items():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        python = [f"{folder}/bin/python", "-I"]
        install = [*python, "-m", "pip", "install", "--quiet", source]
        took = seconds(lambda install=install: subprocess.run(install, check=True))
        print(f"The client installs from {name} in {took:.1f} s")
    took = seconds(lambda: subprocess.run([*python, "-c", "import reins"], check=True), 9)
    print(f"Python starts and imports it in {took:.2f} s")


def main():
    warnings.filterwarnings("ignore", "job_")  # tiny jobs learn nothing, and say so
    with tempfile.TemporaryDirectory() as folder:
        installing(folder)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        with Stack(folder) as stack:
            ready = time.perf_counter() - started
            stack.run(TINY)
            done = time.perf_counter() - started
            print(f"reins serve: ready in {ready:.1f} s, first job done at {done:.1f} s")
    for database in sys.argv[1:] or ("sqlite", "postgresql"):
        with running(postgres=database == "postgresql") as stack, chromium() as browser:
            study = run_job(stack.client, {"job": TINY, "seeds": [*range(50)]}, "studies")
            made = (stack.run(udrl(steps=60_000)), stack.run(cisr(units=11)), study)
            page = browser.new_page()
            small = measure(stack, page, *made, episodes=50)
            # Not the service's own engine, which gives a statement only seconds.
            engine = sa.create_engine(stack.database().engine.url, poolclass=sa.NullPool)
            widen(engine, made[1]["id"])
            fill(engine, made[0]["id"])
            large = measure(stack, page, *made, episodes=10_000)
        print(f"\n| ms, on {database} | Small | Large |\n|---|--:|--:|")
        for name in small:
            cells = [f"{t[name] * 1e3:,.{int(t[name] < 0.01)}f}" for t in (small, large)]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
