import socket

import gymnasium as gym
import pytest
import sqlalchemy as sa

from core.store import tables
from reins import Error
from tests.support import jobs, logs
from tests.support.servers import TOKEN, until

SMALL = {"hidden_sizes": [16], "gate_size": 16, "batch_size": 64, "rounds": 3}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "tolls.csv"
    path.write_text(logs.table(episodes=40, name=["slow", "fast"].__getitem__))
    return path


def leftovers(reins):
    db = reins.database()
    rows = db.rows(sa.select(tables.datasets.c.id).filter_by(summary=sa.null()))
    db.engine.dispose()
    return [*rows, *(reins.folder / "data/uploads").iterdir()]


def test_a_table_becomes_an_agent_that_answers_in_its_words(client, reins, file):
    uploaded = reins.cli("upload", file, "--observations", "OBS_question")
    assert "choice" in uploaded.stderr
    dataset = client.dataset(uploaded.stdout.strip())
    assert (dataset.name, dataset.episodes, dataset.steps) == ("tolls", 40, 800)
    job = client.train("udrl", dataset=dataset, progress=False, **SMALL)
    assert (job.env, job.dataset, job.result["mean_return"]) == (None, dataset.id, None)
    dataset.delete()
    assert dataset.id not in [each.id for each in client.datasets()]

    agent = job.agent
    for command in ({}, {"max_cost": 13}, {"desired_return": 9, "max_cost": 30, "last_cost": 2}):
        served = agent.act({"obs_question": 0.3}, seed=1, **command)
        local = agent.download().act({"obs_question": 0.3}, seed=1, **command)
        assert served["action"] == local["action"] in ("slow", "fast")
        assert served["command"] == pytest.approx(local["command"])
    with pytest.raises(Error, match="no environment to play in"):
        agent.rollouts()


def test_a_dataset_that_a_job_needs_cannot_be_deleted(client, reins, file):
    dataset, blocker = client.upload(file), reins.submit(jobs.endless())
    job = client.submit("udrl", dataset=dataset)
    with pytest.raises(Error, match=f"{job.id} learns from"):
        dataset.delete()
    job.cancel(), client.job(blocker).cancel()
    dataset.delete()
    with pytest.raises(Error, match="dataset: there is no dataset"):
        client.submit("udrl", dataset=dataset)


def test_an_upload_that_fails_or_is_cut_off_leaves_nothing(client, reins, file, tmp_path):
    before = len(client.datasets())
    header, _, rows = file.read_text().partition("\n")
    (late := tmp_path / "late.csv").write_text(f"{header}\n{rows * 160}1,,slow,1,0\n")
    with pytest.raises(Error, match="row 128002, column 'obs_question'"):
        client.upload(late)
    assert not leftovers(reins)

    head = f"POST /v1/datasets HTTP/1.1\r\nHost: reins\r\nAuthorization: Bearer {TOKEN}\r\n"
    with socket.create_connection(("127.0.0.1", reins.port)) as connection:
        connection.sendall(f"{head}Content-Length: 9999999\r\n\r\n{header}\n{rows}".encode())
        until(lambda: leftovers(reins))
    until(lambda: not leftovers(reins))
    with socket.create_connection(("127.0.0.1", reins.port)) as connection:
        connection.sendall(f"{head}Content-Length: {5 * 2**30}\r\n\r\n".encode())
        assert b" 413 " in connection.recv(100)
    assert len(client.datasets()) == before


def test_an_upload_that_is_sent_again_is_stored_once(reins, file):
    def send(content):
        return reins.client.post("/v1/datasets", content=content, headers={"Idempotency-Key": "up"})

    first, second = send(file.read_bytes()), send(file.read_bytes())
    assert (first.status_code, first.json()) == (201, second.json())
    assert send(b"other").status_code == 409


@pytest.mark.filterwarnings("ignore")
def test_budgets_are_carried_by_play_and_rollouts_become_a_dataset(client):
    job = client.train("udrl", "Toll-v0", total_steps=4_000, cost={"info": "toll"}, progress=False)
    agent, env = job.agent, gym.make("Toll-v0")
    served, local = (each.play(env, seed=3, max_cost=6) for each in (agent, agent.download()))
    assert served == local
    assert served.command["max_cost"] == 6 < agent.play(env, seed=3).total_cost

    played = agent.rollouts(20, max_cost=12, save_as="practice")
    dataset = client.dataset(played["dataset_id"])
    assert (dataset.name, dataset.episodes, dataset.steps) == ("practice", 20, 400)
    assert dataset.returns["mean"] == pytest.approx(played["mean_return"])
    assert dataset.costs["mean"] == pytest.approx(played["mean_cost"])
    again = client.train(
        "udrl", "Toll-v0", dataset=dataset, total_steps=900, progress=False, **SMALL
    )
    assert again.agent.rollouts(1)["episodes"][0]["length"] == 20
