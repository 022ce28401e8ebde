import csv

import numpy as np
import pytest

from tests.support.jobs import cisr, endless, trouble


def test_a_study_is_summed_up_by_setting(reins):
    grid = {"params.total_steps": [500, 1000]}
    accepted = reins.post(
        "studies", {"job": trouble(), "grid": grid, "seeds": [0, 1], "name": "=1+1"}
    )
    study = reins.get(f"studies/{accepted['id']}", wait=120)
    jobs = [reins.get(f"jobs/{job_id}") for job_id in study["job_ids"]]
    assert study["status"] == "succeeded"
    assert [(job["params"]["total_steps"], job["seed"]) for job in jobs] == [
        (500, 0),
        (500, 1),
        (1000, 0),
        (1000, 1),
    ]
    assert jobs[2]["setting"] == {"params.total_steps": 1000}
    returns = [job["result"]["mean_return"] for job in jobs[2:]]
    assert study["summary"][1]["setting"] == {"params.total_steps": 1000}
    assert study["summary"][1]["mean_return"]["values"] == returns

    text = reins.client.get(f"/v1/studies/{study['id']}?format=csv").text
    line = list(csv.DictReader(text.splitlines()))[1]
    assert line["name"] == "'=1+1"
    assert float(line["mean_return_mean"]) == pytest.approx(np.mean(returns))

    assert reins.client.delete(f"/v1/studies/{study['id']}").status_code == 204
    assert reins.client.get(f"/v1/jobs/{jobs[0]['id']}").status_code == 404


def test_students_are_pooled_across_seeds_for_each_teacher(reins):
    accepted = reins.post("studies", {"job": cisr(units=1), "seeds": [0, 1]})
    summary = reins.get(f"studies/{accepted['id']}", wait=120)["summary"]
    assert [(row["teacher"], len(row["success_rate"]["values"])) for row in summary] == [
        ("none", 4),
        ("back:6", 4),
    ]


def test_a_study_cancels_as_one(reins):
    study = reins.post("studies", {"job": endless(), "seeds": [0, 1, 2]})
    assert reins.client.delete(f"/v1/studies/{study['id']}").status_code == 409
    cancelled = reins.post(f"studies/{study['id']}/cancel")
    assert (cancelled["status"], cancelled["counts"]) == ("cancelled", {"cancelled": 3})
    for job_id in study["job_ids"]:
        assert reins.client.delete(f"/v1/jobs/{job_id}").status_code == 204
    assert reins.get(f"studies/{study['id']}")["status"] == "cancelled"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (
            {"grid": {"params.total_steps": [1000, -1]}},
            '{"params.total_steps":-1}, job.params.total_steps',
        ),
        ({"grid": {"env.id": ["x"]}}, "'env' is not an object"),
        ({"grid": {"seed": [1]}}, "under `seeds`"),
        ({"seeds": [1, 1]}, "listed twice"),
    ],
)
def test_one_bad_setting_refuses_the_whole_study(reins, fields, cause):
    before = reins.get("studies")
    reply = reins.client.post("/v1/studies", json={"job": trouble(), **fields})
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
    assert reins.get("studies") == before
