import numpy as np
import pytest

from reins import Client, Error, Listing, NotSucceededError

MARKUP = "<b>Ünïque & $x$</b>"
ENDLESS = {"total_steps": 10**7, "env_kwargs": {"delay": 0.0005}}


def test_a_job_is_trained_found_by_name_and_deleted(client, reins, capsys):
    job = client.train("UDRL", " trouble-v0", seed=np.int64(3), total_steps=np.int32(1000))
    assert "succeeded 100%" in capsys.readouterr().err
    assert (job.status, job.seed, job.params["total_steps"]) == ("succeeded", 3, 1000)
    assert job.metrics() == reins.metrics(job.id) != []
    assert job.agent.id == job.result["agent_id"]

    job.rename(MARKUP)
    found = client.jobs(name="üNÏQUE")
    assert [each.result for each in found] == [job.result]
    for shown in (job, found, job.agent):
        assert "&lt;b&gt;Ünïque &amp; $x$&lt;/b&gt;" in shown._repr_html_()
    job.delete()
    assert not client.jobs(name=MARKUP)


def test_a_refusal_has_the_problems_code_and_detail(client, reins):
    for call, code, cause in (
        (lambda: client.submit("udrl", "CartPole-v1", steps=5), "invalid_request", "params.steps"),
        (lambda: client.job("../envs"), "not_found", "Not Found|no job"),
        (lambda: client.job(" "), "invalid_request", "empty"),
        (lambda: Client(reins.url, "“wrong”").jobs(), "unauthorized", "refused"),
    ):
        with pytest.raises(Error, match=cause) as raised:
            call()
        assert (raised.value.code, raised.value.detail) == (code, str(raised.value))


def test_training_that_fails_raises_with_the_job(client):
    with pytest.raises(NotSucceededError, match="the valve is stuck") as raised:
        client.train("udrl", "Trouble-v0", env_kwargs={"fault": "raise"})
    assert (raised.value.code, raised.value.job.status) == ("environment_error", "failed")


def test_a_job_that_goes_on_has_no_agent_yet(client):
    job = client.submit("udrl", "Trouble-v0", **ENDLESS)
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.1)
    with pytest.raises(NotSucceededError, match="no agent"):
        job.check()
    client.job(job.id).cancel()
    assert job.status == "cancelled"


def test_a_study_shows_its_settings_as_given_and_lists_come_in_pages(client):
    grid = {"params.learning_rate": np.array([0.0001, 0.000123456])}
    study = client.submit_study("udrl", "Trouble-v0", grid=grid, seeds=range(1), total_steps=300)
    assert [row["jobs"] for row in study.wait().summary] == [1, 1]
    assert "<td>0.0001</td>" in study._repr_html_()
    assert "<td>0.000123456</td>" in study._repr_html_()
    assert [job.id for job in study.jobs] == study.job_ids

    for limit in (None, 1):
        paged = client.api.items("/v1/jobs", limit, page_items=1, study_id=study.id)
        assert [job["id"] for job in paged] == study.job_ids[::-1][:limit]


def test_a_listing_is_read_only_as_far_as_it_is_used_and_never_seems_to_end_early():
    def rows(count, fault=None):
        yield from ({"n": n} for n in range(count))
        if fault:
            raise fault

    listing = Listing(rows(100, Error("unavailable", "the next page is lost")))
    assert listing and (listing[70], listing[1:3]) == ({"n": 70}, [{"n": 1}, {"n": 2}])
    assert "The first 60 rows" in listing._repr_html_() and repr(listing).endswith("...]")
    for read_all in (len, list):
        with pytest.raises(Error, match="lost"):
            read_all(listing)
    assert [Listing(rows(3))[index] for index in (-1, slice(2, None))] == [{"n": 2}, [{"n": 2}]]


def test_a_cisr_job_has_an_agent_for_each_teacher(client, lake):
    job = client.job(lake["id"])
    assert [agent.teacher for agent in job.agents] == ["none", "back:6"]
    assert job.agent.success_rate == max(agent.success_rate for agent in job.agents)
