"""`/act` for a healthy agent, while other clients do their worst with valid requests."""

import collections
import json
import os
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing import get_context

import httpx
import numpy as np
import psutil

from benchmarks.service import running, seconds
from tests.support.jobs import endless, trouble, udrl
from tests.support.servers import family

SECONDS = 60
QUERIES_A_SECOND = 100
P99_SECONDS, MEGABYTES = 0.05, 500
ENVIRONMENTS = "tests.support.envs,tests.support.habits"
LAKE = ["S" + "F" * 127, *["F" * 128] * 126, "F" * 127 + "G"]


def abuses(stack):
    """By name: something to do over and over, and the seconds to rest in between."""
    troubled = stack.run(trouble(100))["result"]["agent_id"]
    lake = {"algorithm": "cisr", "env": "reins/FrozenLake-v0", "env_kwargs": {"map": LAKE}}
    lake["params"] = {"students": 1, "units": 1, "teachers": ["none"], "steps_per_unit": 8}
    student = stack.run(lake)["result"]["teachers"][0]["agent_id"]
    waited = stack.submit(endless())
    large = udrl("Tunable-v0", 1, env_kwargs={"config": [0.123456] * 95_000})
    stack.post(f"studies/{stack.post('studies', {'job': large, 'seeds': [0, 1, 2]})['id']}/cancel")

    def send(path, body=None):
        content = body and json.dumps(body)
        method = "POST" if body else "GET"
        return lambda: stack.client.request(method, f"/v1/{path}", content=content).status_code

    def abandon(count, method, path, body=None):
        def do():
            with ExitStack() as clients:
                for _ in range(count):
                    clients.enter_context(stack.send_only(method, path, body))
                time.sleep(5)
            return "left"

        return do

    def rollouts(fault):
        return f"agents/{troubled}/rollouts", {"env_kwargs": {"fault": fault}}

    slow = udrl("Crashing-v0", env_kwargs={"fault": "hang"})
    batch = {"items": [{"observation": cell} for cell in range(10_000)]}
    return {
        "70 hanging rollouts": (abandon(70, "POST", *rollouts("hang")), 1),
        "a rollout that exits": (send(*rollouts("exit")), 1),
        "40 hanging submissions": (abandon(40, "POST", "jobs", slow), 1),
        "a constructor's segfault": (send("jobs", trouble(fault="crash", at_start=True)), 1),
        "a job that leaks": (send("jobs", trouble(fault="leak")), 10),
        "10,000 queries on a large lake": (send(f"agents/{student}/act/batch", batch), 0.5),
        "a 1 MB job × 200 seeds": (send("studies", {"job": large, "seeds": [*range(200)]}), 2),
        "a list of 1 MB jobs": (send("jobs", None), 2),
        "1,100 long polls": (abandon(1_100, "GET", f"jobs/{waited}?wait=3600"), 1),
    }


def abuse(action, rest, outcomes, over):
    while not over.is_set():
        outcomes[action()] += 1
        over.wait(rest)


def query(url, headers, path, duration):
    """Latencies from when each query was due, so that a stall counts for all that it delays."""
    latencies = []
    with httpx.Client(base_url=url, headers=headers, timeout=None, trust_env=False) as client:
        client.get("/healthz")
        for due in time.perf_counter() + np.arange(0, duration, 1 / QUERIES_A_SECOND):
            time.sleep(max(0, due - time.perf_counter()))
            client.post(path, json={"observation": [0, 0, 0, 0]}).raise_for_status()
            latencies.append(time.perf_counter() - due)
    return latencies


def query_afresh(stack, path):
    with stack.send_only("POST", path.removeprefix("/v1/"), {"observation": [0] * 4}) as connection:
        assert b" 200 " in connection.recv(100)


def megabytes(api):
    """The API's resident size, and that plus what its other processes hold alone."""
    own, others = api.memory_info().rss, 0
    for process in family(api)[1:]:
        with suppress(psutil.Error):
            others += process.memory_full_info().uss
    return own / 2**20, (own + others) / 2**20


def report(name, latencies):
    p50, p99, worst = np.percentile(latencies, [50, 99, 100]) * 1e3
    print(f"/act {name}: median {p50:.1f} ms, p99 {p99:.1f} ms, worst {worst:.0f} ms")


def main():
    settings = {"REINS_MAX_JOB_MEMORY_MB": "300", "REINS_ENV_MODULES": ENVIRONMENTS}
    settings["PYTHONPATH"] = os.pathsep.join(sys.path)
    with running(2, **settings) as stack, ProcessPoolExecutor(1, get_context("spawn")) as apart:
        path = f"/v1/agents/{stack.run(udrl())['result']['agent_id']}/act"
        stack.post(path.removeprefix("/v1/"), {"observation": [0, 0, 0, 0]})
        asked = stack.url, dict(stack.client.headers), path
        planned, over = abuses(stack), threading.Event()
        report("left alone", apart.submit(query, *asked, 10).result())

        outcomes = {name: collections.Counter() for name in planned}
        threads = [
            threading.Thread(target=abuse, args=(*planned[name], outcomes[name], over))
            for name in planned
        ]
        queries, fresh = apart.submit(query, *asked, 1 + SECONDS), []
        time.sleep(1)  # for it to connect; that second is left out
        for thread in threads:
            thread.start()
        [api], sizes, readiness = stack.processes("api"), [], collections.Counter()
        while not queries.done():
            sizes.append(megabytes(api))
            readiness[stack.client.get("/readyz").status_code] += 1
            fresh.append(seconds(lambda: query_afresh(stack, path)))
            time.sleep(0.25)
        over.set()
        for thread in threads:
            thread.join()

    report("under abuse", latencies := queries.result()[QUERIES_A_SECOND:])
    report("under abuse, each on a new connection", fresh)
    own, with_pool = np.max(sizes, axis=0)
    print(f"the API at most {own:.0f} MB, and {with_pool:.0f} MB with its other processes")
    print(f"/readyz {dict(readiness)}, load average {os.getloadavg()[0]:.1f}")
    for name, counts in outcomes.items():
        print(f"  {name}: {dict(counts)}")
    held = np.percentile(latencies, 99) <= P99_SECONDS and own < MEGABYTES
    raise SystemExit(not (held and set(readiness) == {200}))


if __name__ == "__main__":
    main()
