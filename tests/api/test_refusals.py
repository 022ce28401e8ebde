"""Bad input gets a problem document that names the cause, and queues nothing."""

import json
from importlib.util import find_spec

import httpx
import pytest

from tests.support.jobs import cisr, trouble, udrl

NAN = float("nan")


def lake_with(rows):
    return cisr(env_kwargs={"map": rows})


BAD_JOBS = [
    ([], "JSON object"),
    ({"env": "CartPole-v1"}, "algorithm: must be one of udrl, cisr"),
    ({"algorithm": "udrl"}, "env: it is required"),
    (udrl(colour="red"), "colour: unknown field"),
    (udrl() | {"params": {"total_step": 5}}, "params.total_step: unknown field"),
    (udrl() | {"ENV": "Acrobot-v1"}, "given twice"),
    (udrl(steps=NAN), "params.total_steps: a number must be finite"),
    (udrl(steps=10**30), "params.total_steps"),
    (udrl() | {"params": {"target_return": "nan"}}, "params.target_return"),
    (udrl(seed=-1), "seed"),
    (udrl(name="a\0b"), "name: text must not hold NUL"),
    (udrl(name="\ud800"), "lone surrogate"),
    (udrl("LunarLander-v2"), "use 'LunarLander-v3'"),
    (udrl("CartPol-v1"), "did you mean 'CartPole-v1'"),
    (udrl("this:Foo"), "not in the catalogue"),
    (udrl("Ant-v3"), "'Ant-v5'" if find_spec("mujoco") else "MuJoCo"),
    (udrl(env_kwargs={"render_mode": "human"}), "env_kwargs.render_mode: unknown field"),
    (trouble(path="/etc/passwd"), "free text is refused"),
    (trouble(dealy=1), "accepts: delay, fault"),
    (udrl("LunarLander-v3", env_kwargs={"gravity": 5}), "env_kwargs.gravity"),
    (udrl("LunarLander-v3", env_kwargs={"gravity": float("inf")}), "env_kwargs.gravity"),
    (udrl() | {"params": {"from_agent": "agent_0"}}, "params.from_agent: there is no agent"),
    (lake_with(["SF", "FX"]), "row 1, column 1"),
    (lake_with(["S" + "F" * 200 + "G"]), "128"),
    (cisr() | {"params": {"students": 10**6}}, "params.students"),
    (cisr() | {"params": {"teachers": ["bak:6"]}}, "params.teachers.0"),
]
BAD_BODIES = [
    (b"", 422, "algorithm: must be"),
    (b"{algorithm: udrl}", 422, "not JSON"),
    (b"\xff\xff\xff", 422, "not JSON"),
    (b'{"seed": 1, "seed": 2}', 422, "seed: the field is given twice"),
    (b'{"seed": 1e999}', 422, "seed: a number must be finite"),
    (b"[" * 40 + b"]" * 40, 422, "limit of 32"),
    (b"[" * 100_000, 422, "limit of 32"),
    (b" " * (2**20 + 1), 413, "limit of 1 MiB"),
]
BAD_QUERIES = [
    ({"observation": [0, 0, 0]}, "observation: expected a list of shape [4]"),
    ({"observation": [[0, 0, 0, 0]]}, "shape [4]"),
    ({"observation": [0, 0, 0, NAN]}, "observation: expected finite numbers"),
    ({"observation": [0, 0, 0, 1e300]}, "observation: expected finite numbers"),
    ({"observation": [0, 0, 0, "1"]}, "observation: expected finite numbers"),
    ({}, "observation: Field required"),
    ({"observation": [0] * 4, "command": {"desired_return": NAN}}, "command.desired_return"),
    ({"observation": [0] * 4, "command": {"desired_horizon": 0}}, "command.desired_horizon"),
    ({"observation": [0] * 4, "command": {"return": 5}}, "command.return: unknown field"),
    ({"observation": [0] * 4, "last_reward": "inf"}, "last_reward"),
]


def refused(reply, status, cause):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize(("job", "cause"), BAD_JOBS)
def test_bad_jobs(reins, job, cause):
    before = reins.get("jobs", limit=1)["items"]
    refused(reins.client.post("/v1/jobs", content=json.dumps(job)), 422, cause)
    assert [j["id"] for j in reins.get("jobs", limit=1)["items"]] == [j["id"] for j in before]
    assert "Zen of Python" not in reins.log.read_text()  # what importing `this` would print


@pytest.mark.parametrize(("body", "status", "cause"), BAD_BODIES, ids=lambda value: str(value)[:20])
def test_bad_bodies(reins, body, status, cause):
    refused(reins.client.post("/v1/jobs", content=body), status, cause)


@pytest.mark.parametrize(("query", "cause"), BAD_QUERIES)
def test_bad_queries(reins, cartpole, query, cause):
    path = f"/v1/agents/{cartpole['result']['agent_id']}/act"
    refused(reins.client.post(path, content=json.dumps(query)), 422, cause)
    batch = {"items": [{"observation": [0] * 4}, query]}
    reply = reins.client.post(f"{path}/batch", content=json.dumps(batch))
    refused(reply, 422, cause)
    assert reply.json()["detail"].startswith("items.1.")


def test_limits_are_named(reins, cartpole):
    path = f"/v1/agents/{cartpole['result']['agent_id']}"
    batch = {"items": [{"observation": [0] * 4}] * 10_001}
    refused(reins.client.post(f"{path}/act/batch", json=batch), 422, "at most 10000")
    refused(reins.client.post(f"{path}/rollouts", json={"episodes": 1001}), 422, "1000")
    refused(
        reins.client.post("/v1/studies", json={"job": udrl(), "seeds": [*range(1001)]}),
        422,
        "limit is 1000",
    )
    full = reins.client.post("/v1/studies", json={"job": udrl(), "seeds": [*range(101)]})
    refused(full, 429, "limit is 100")
    assert full.headers["retry-after"]


def test_a_student_takes_no_command_and_only_cells_of_its_lake(reins, lake):
    path = f"/v1/agents/{lake['result']['teachers'][0]['agent_id']}/act"
    refused(reins.client.post(path, json={"observation": 100}), 422, "from 0 to 99")
    query = {"observation": 0, "command": {"desired_return": 5}}
    refused(reins.client.post(path, json=query), 422, "takes none")


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("jobs/job_0", 404, "no job 'job_0'"),
        ("jobs/%00", 422, "NUL"),
        ("jobs?env=%00", 422, "NUL"),
        ("jobs?stats=failed", 422, "stats: unknown query parameter"),
        ("jobs?status=done", 422, "status"),
        ("jobs/job_0?wait=nan", 422, "wait"),
        ("agents/agent_0/video", 404, "no agent"),
        ("nothing", 404, "Not Found"),
    ],
)
def test_bad_addresses(reins, path, status, cause):
    refused(reins.client.get(f"/v1/{path}"), status, cause)


@pytest.mark.parametrize("header", [None, "Bearer wrong", "Bearer", "Basic token-for-tests-only"])
def test_only_the_open_routes_answer_without_the_token(reins, header):
    headers = {"Authorization": header} if header else {}
    with httpx.Client(base_url=reins.url, headers=headers, trust_env=False) as stranger:
        paths = stranger.get("/openapi.json").json()["paths"]
        replies = {path: stranger.request(method, path) for path in paths for method in paths[path]}
    unguarded = {path for path, reply in replies.items() if reply.status_code != 401}
    assert unguarded == {"/healthz", "/readyz", "/sign-in"}


def test_a_sign_in_code_works_once(reins):
    code = reins.post("sign-in-codes")
    first, second = (httpx.post(f"{reins.url}/sign-in", json=code) for _ in range(2))
    assert first.json() == {"token": reins.env["REINS_TOKEN"]}
    refused(second, 401, "used or too old")
