"""Valid requests that hang, crash or swell harm no one else's."""

import select
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from api.pool import CALLS_A_LINE, PROCESSES_A_LINE
from tests.support.jobs import endless, trouble, udrl
from tests.support.servers import alive, signal_all, until


@pytest.fixture(scope="module")
def agent(strict):
    return f"agents/{strict.run(trouble(steps=100))['result']['agent_id']}"


def refusal(reply):
    return reply.status_code, reply.json()["code"]


def answered(connections):
    return [each for each in connections if select.select([each], [], [], 0)[0]]


@pytest.mark.parametrize("at_start", [False, True])
def test_an_environments_fault_is_named_and_spares_the_next_caller(strict, agent, at_start):
    [api] = strict.processes("api")
    causes = {"crash": "Segmentation", "exit": "no licence", "die": "code 1", "leak": "300 MB"}
    for fault, cause in causes.items():
        settings = {"fault": fault, "at_start": at_start}
        path, body = f"{agent}/rollouts", {"env_kwargs": settings}
        if at_start:
            path, body = "jobs", trouble(**settings)
        reply = strict.client.post(f"/v1/{path}", json=body)
        assert reply.status_code == 422 and cause in reply.json()["detail"]
        assert strict.post(f"{agent}/rollouts", {})["mean_length"] == 10
    until(lambda: not strict.marked("leaked"))
    assert strict.processes("api") == [api]


@pytest.mark.parametrize("kind", ["rollouts", "submissions"])
def test_hangs_fill_only_their_own_line_and_end_when_their_clients_leave(strict, agent, kind):
    hanging = {"fault": "hang", "at_start": True}
    path, bad, good = {
        "rollouts": (f"{agent}/rollouts", {"env_kwargs": hanging}, {}),
        "submissions": ("jobs", trouble(**hanging), trouble(steps=1)),
    }[kind]
    with ExitStack() as clients:
        sent = [strict.send_only("POST", path, bad) for _ in range(CALLS_A_LINE + 1)]
        for connection in sent:
            clients.enter_context(connection)
        [refused] = until(lambda: answered(sent))
        assert b" 429 " in refused.recv(100)
        until(lambda: len(strict.marked("hung")) == PROCESSES_A_LINE)
        assert strict.client.get("/readyz").is_success
        strict.post(f"jobs/{strict.submit(udrl(steps=10**6))}/cancel")
        assert answered(sent) == [refused]  # none of that waited for the time limit
    until(lambda: not strict.marked("hung"), seconds=5)  # nor does this
    strict.post(path, good)


def test_the_time_limit_includes_the_wait(strict, agent):
    def hang(_):
        body = {"env_kwargs": {"fault": "hang"}}
        return strict.client.post(f"/v1/{agent}/rollouts", json=body, timeout=15)

    with ThreadPoolExecutor(6) as pool:  # three rounds of 8 s, were each given its own
        replies = list(pool.map(hang, range(6)))
    assert {*map(refusal, replies)} - {(429, "busy")} == {(422, "limit_exceeded")}
    assert all("limit of 8 s" in reply.json()["detail"] for reply in replies)
    until(lambda: not strict.marked("hung"))


def test_the_pool_outlives_all_its_processes(strict, agent):
    strict.post(f"{agent}/rollouts", {})
    helpers = strict.processes("api")[0].children(recursive=True)
    signal_all(helpers, signal.SIGKILL)
    until(lambda: not any(alive(process.pid) for process in helpers))
    # On a busy machine, starting them again takes longer than this server lets a request wait.
    replies = (strict.client.post(f"/v1/{agent}/rollouts", json={}) for _ in range(10))
    assert next(each for each in replies if each.status_code != 429).json()["mean_length"] == 10


def test_waiters_leave_files_for_others_and_give_their_places_up(strict):
    job_id = strict.submit(endless())
    wait, kinds = f"/v1/jobs/{job_id}?wait=0.01", (f"{job_id}?wait=600", f"{job_id}/events")
    with ExitStack() as clients:
        for number in range(300):  # the server may open 256 files
            clients.enter_context(strict.send_only("GET", f"jobs/{kinds[number % 2]}"))
            assert number % 50 or strict.client.get("/healthz").is_success
        until(lambda: strict.client.get(wait).status_code == 429)
        assert strict.cli("jobs").returncode == 0  # on a new connection
    until(lambda: strict.client.get(wait).is_success)
    strict.post(f"jobs/{job_id}/cancel")


def test_a_study_builds_each_environment_once(strict):
    def built():
        return strict.log.read_text().count("licensed for one seat")

    blockers, before = [strict.submit(endless()) for _ in range(2)], built()
    grid = {"params.total_steps": [100, 200, 300], "env_kwargs.wait": [0, 1]}
    study = strict.post("studies", {"job": udrl("Licensed-v0"), "grid": grid, "seeds": [0, 1]})
    assert built() - before == 2
    for path in (f"studies/{study['id']}", *(f"jobs/{job_id}" for job_id in blockers)):
        strict.post(f"{path}/cancel")


def test_large_jobs_make_neither_a_large_study_nor_a_large_page(strict):
    large = udrl("Tunable-v0", 1, env_kwargs={"data": "x" * 985_000})
    reply = strict.client.post("/v1/studies", json={"job": large, "seeds": [*range(200)]})
    assert refusal(reply) == (422, "limit_exceeded")
    study = strict.post("studies", {"job": large, "seeds": [*range(5)]})
    strict.post(f"studies/{study['id']}/cancel")
    page, pages = {"next": 2**60}, []
    while page["next"]:
        page = strict.get("jobs", study_id=study["id"], after=page["next"])
        pages.append([job["seed"] for job in page["items"]])
    assert pages == [[4, 3], [2, 1], [0]]


def test_a_large_batch_is_answered_outside_the_api_and_within_a_limit(strict):
    lake = ["S" + "F" * 127, *["F" * 128] * 126, "F" * 127 + "G"]
    params = {"students": 1, "units": 1, "teachers": ["none"], "steps_per_unit": 8}
    job = {"algorithm": "cisr", "env": "reins/FrozenLake-v0", "env_kwargs": {"map": lake}}
    student = strict.run(job | {"params": params})["result"]["teachers"][0]["agent_id"]
    items = [{"observation": cell} for cell in range(10_000)]
    # One-hot rows would take 650 MB, which is over this server's limit.
    assert len(strict.post(f"agents/{student}/act/batch", {"items": items})["items"]) == 10_000

    wide = strict.run(udrl("Pendulum-v1") | {"params": {"total_steps": 1, "action_bins": 101}})
    batch = {"items": [{"observation": [1, 0, 0]}] * 10_000}
    reply = strict.client.post(f"/v1/agents/{wide['result']['agent_id']}/act/batch", json=batch)
    assert refusal(reply) == (422, "limit_exceeded") and "9,900 queries" in reply.json()["detail"]
