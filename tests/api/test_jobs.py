import csv
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.jobs import cisr, endless, trouble, udrl
from tests.support.servers import until


def test_a_job_comes_back_with_its_defaults_and_may_be_sent_again_as_it_is(reins, cartpole, lake):
    for job in (cartpole, lake):
        keys = ("algorithm", "env", "dataset", "env_kwargs", "seed", "name", "params")
        spec = {key: job[key] for key in keys}
        reply = reins.client.post("/v1/jobs", json=spec)
        again = reins.post(f"jobs/{reply.json()['id']}/cancel")
        assert (reply.status_code, reply.headers["location"]) == (202, f"/v1/jobs/{again['id']}")
        assert again["params"] == job["params"]
        assert reins.post("jobs/check", spec) == spec | {"warnings": again["warnings"]}
        assert reins.get("jobs", limit=1)["items"][0]["id"] == again["id"]
        assert job["created_at"] <= job["started_at"] <= job["finished_at"]
        assert job["finished_at"].endswith("Z")
    assert cartpole["params"]["preset"] == "fast"
    assert lake["params"]["steps_per_unit"] == 9600


def test_a_job_as_curl_sends_it_and_as_people_type_it_is_the_clean_job(reins):
    typed = '\ufeff{"Algorithm": " UDRL", "ENV": "trouble-V0 ",\r\n"params": {"Total_Steps": 1e3}}'
    form = {"content-type": "application/x-www-form-urlencoded"}
    job = reins.client.post("/v1/jobs", content=typed, headers=form).json()
    clean = reins.run(trouble())
    assert [job[key] for key in ("algorithm", "env", "params")] == [
        clean[key] for key in ("algorithm", "env", "params")
    ]


def test_an_idempotency_key_makes_one_job(reins):
    def send(job):
        return reins.client.post("/v1/jobs", json=job, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(4) as pool:
        assert len({reply.json()["id"] for reply in pool.map(send, [trouble()] * 4)}) == 1
    other = send(trouble(2000))
    assert (other.status_code, other.json()["code"]) == (409, "idempotency_key_reused")


def test_cancel_and_delete(reins):
    running, queued = reins.submit(endless()), reins.submit(endless())
    until(lambda: reins.metrics(running))
    assert reins.client.delete(f"/v1/jobs/{running}").status_code == 409
    assert reins.get(f"jobs/{queued}", wait=0.1)["status"] == "queued"
    assert reins.post(f"jobs/{queued}/cancel")["attempt"] == 0
    with ThreadPoolExecutor(60) as pool:  # more waiters than the server has threads
        waiters = [pool.submit(reins.ended, running) for _ in range(60)]
        assert reins.post(f"jobs/{running}/cancel")["status"] == "cancelled"
    assert {waiter.result()["status"] for waiter in waiters} == {"cancelled"}

    done = reins.run(trouble())  # the slot is free again
    assert reins.metrics(running)
    assert reins.client.post(f"/v1/jobs/{done['id']}/cancel").status_code == 409
    act = f"/v1/agents/{done['result']['agent_id']}/act"
    assert reins.client.post(act, json={"observation": [0]}).status_code == 200
    assert reins.client.delete(f"/v1/jobs/{done['id']}").status_code == 204
    assert reins.client.post(act, json={"observation": [0]}).status_code == 404
    assert reins.client.get(f"/v1/jobs/{done['id']}/metrics").status_code == 404


def test_a_job_told_to_finish_keeps_what_it_has_learned(reins):
    running, queued = reins.submit(udrl(steps=10_000_000)), reins.submit(trouble())
    until(lambda: len(reins.metrics(running)) > 3)
    assert reins.client.post(f"/v1/jobs/{queued}/finish").status_code == 409
    assert reins.post(f"jobs/{running}/finish")["finishing"]
    job = reins.ended(running)
    assert (job["status"], job["progress"]) == ("succeeded", 1)
    assert reins.metrics(running)[-1]["step"] < 1_000_000
    assert reins.get(f"agents/{job['result']['agent_id']}")["calibration"]
    assert reins.post(f"jobs/{running}/finish") == job  # safe to send again
    reins.ended(queued)
    assert reins.client.post(f"/v1/jobs/{queued}/finish").status_code == 409


def test_a_job_is_renamed_and_found_by_part_of_its_name(reins):
    job = reins.run(trouble(steps=1) | {"name": "Été 100% run"})

    def found(name):
        return [each["id"] for each in reins.get("jobs", name=name)["items"]]

    assert found("éTÉ 100%") == [job["id"]]
    assert found("é%run") == found("_t_") == []
    renamed = reins.client.patch(f"/v1/jobs/{job['id']}", json={"name": "winter"}).json()
    assert renamed == job | {"name": "winter"}
    assert (found("été"), found("WINT")) == ([], [job["id"]])
    [agent] = reins.get("agents", job_id=job["id"])["items"]
    assert agent["job_name"] == "winter"
    assert reins.get(f"agents/{agent['id']}") == agent
    assert reins.client.patch(f"/v1/jobs/{job['id']}", json={}).status_code == 422
    assert (reins.folder / "data/url").read_text().strip() == reins.url


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        (
            "cisr",
            {
                "teachers": ["narrow"],
                "students": 1,
                "units": 100,
                "steps_per_unit": 2000,
                "test_episodes": 2,
            },
        ),
        ("udrl", {"teacher": "narrow"}),
    ],
)
def test_a_guarded_job_beyond_the_lakes_is_cancelled_like_any_other(reins, algorithm, params):
    job_id = reins.submit({"algorithm": algorithm, "env": "LunarLander-v3", "params": params})
    rows = until(lambda: reins.metrics(job_id))
    assert reins.post(f"jobs/{job_id}/cancel")["status"] == "cancelled"
    assert reins.run(trouble())["status"] == "succeeded"  # the slot is free again
    assert reins.metrics(job_id)[: len(rows)] == rows


def test_lists_page_and_filter(reins, cartpole, lake):
    everything, paged, after = reins.get("jobs", limit=1000)["items"], [], {}
    while after is not None:
        page = reins.get("jobs", limit=1, **after)
        paged += page["items"]
        after = page["next"] and {"after": page["next"]}
    assert [job["id"] for job in paged] == [job["id"] for job in everything]
    assert paged == sorted(paged, key=lambda job: job["created_at"], reverse=True)
    found = reins.get("jobs", status="Succeeded", algorithm="CISR", env="reins/frozenlake-v0")[
        "items"
    ]
    assert reins.get("jobs/", limit=1) == reins.get("jobs", limit=1)  # with no redirect
    assert lake in found
    assert cartpole not in found


def test_metrics_page_thin_and_export(reins, cartpole):
    path, rows = f"jobs/{cartpole['id']}/metrics", reins.metrics(cartpole["id"])
    assert {"step", "loss", "desired_return", "desired_horizon", "achieved_return"} <= set(rows[-1])
    assert reins.get(path, after=1, limit=2) == {"items": rows[1:3], "next": 3}
    assert reins.get(path, after=len(rows)) == {"items": [], "next": None}
    assert reins.get(path, limit=2, thin=True)["items"] == [rows[0], rows[-1]]
    table = list(csv.DictReader(reins.client.get(f"/v1/{path}?format=csv").text.splitlines()))
    assert [int(line["step"]) for line in table] == [row["step"] for row in rows]


def test_traces_are_kept_apart_from_metrics(reins, lake):
    rows, traced = reins.metrics(lake["id"]), reins.get(f"jobs/{lake['id']}/traces")["items"]
    assert all(len(row.pop("trace")["visits"]) == 100 for row in traced)
    assert traced == rows


def test_events_stream_live_and_resume_from_the_last_id(reins):
    def events(job_id, **headers):
        with reins.client.stream("GET", f"/v1/jobs/{job_id}/events", headers=headers) as stream:
            blocks = [block.splitlines() for block in stream.read().decode().split("\n\n")]
        fields = [dict(line.split(": ", 1) for line in block) for block in blocks]
        return [(each["event"], json.loads(each["data"])) for each in fields if "event" in each]

    job_id = reins.submit(trouble(2000, delay=0.0002))
    live, rows = events(job_id), reins.metrics(job_id)
    assert [data for kind, data in live if kind == "metrics"] == rows
    assert {data["status"] for kind, data in live if kind == "status"} >= {"running", "succeeded"}
    resumed = events(job_id, **{"Last-Event-ID": str(len(rows) - 1)})
    assert resumed == [("metrics", rows[-1]), live[-1]]


def test_a_job_trains_on_from_a_stored_agent(reins, cartpole):
    params = {"from_agent": cartpole["result"]["agent_id"], "total_steps": 4000}
    child, parent = (
        next(filter(None, (row["achieved_return"] for row in reins.metrics(job["id"]))))
        for job in (reins.run(udrl() | {"params": params}), cartpole)
    )
    assert child > 2 * parent


def test_environments_list_their_spaces_and_settings(reins):
    envs = {env["id"]: env for env in reins.get("envs")["items"]}
    assert envs["CartPole-v1"]["observation_space"]["low"][1] is None
    assert "gravity" in envs["LunarLander-v3"]["env_kwargs"]
    assert (
        "size" in envs["reins/FrozenLake-v0"]["env_kwargs"]["random_map"]["anyOf"][0]["properties"]
    )
    assert envs["Trouble-v0"]["action_space"] and not envs["Crashing-v0"]["action_space"]
    assert envs["CarRacing-v3"]["observation_space"]["high"] == 255


def test_prometheus_metrics(reins, cartpole):
    ids = [reins.submit(endless()), reins.submit(cisr())]
    until(lambda: reins.metrics(ids[0]))
    text = reins.client.get("/metrics").text
    for job_id in reversed(ids):
        reins.post(f"jobs/{job_id}/cancel")
    assert "reins_queue_length 1.0" in text
    assert 'reins_job_run_seconds{algorithm="udrl",status="succeeded"}' in text
    assert 'reins_request_seconds_count{route="submit_job",status="202"}' in text
