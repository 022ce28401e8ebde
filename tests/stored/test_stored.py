import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from core.agents.rollouts import rollouts
from core.algorithms import load_trained
from core.data.evaluation import column
from tests.support.training import job, new_trainer

FOLDER = Path(__file__).parent


def query(sample, sql):
    address = f"file:{FOLDER / sample}.db?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        return database.execute(sql).fetchall()


def answers(sample):
    found = json.loads((FOLDER / f"{sample}.json").read_text())
    if isinstance(found, dict):
        return [{"path": f"agents/{id}/act", **asked} for id, asked in found.items()]
    return found


def assert_holds(reply, expected):
    """All that was answered then is answered now, to within rounding."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(reply[name], value)
    elif isinstance(expected, list):
        for pair in zip(reply, expected, strict=True):
            assert_holds(*pair)
    else:
        assert reply == pytest.approx(expected, abs=1e-5)


@pytest.fixture(scope="module", params=["0.1.0", "0.1.0-kinds"])
def opened(request, new_stack):
    stack = new_stack()
    (stack.folder / "data").mkdir()
    shutil.copy(FOLDER / f"{request.param}.db", stack.folder / "data/reins.db")
    with stack:
        yield request.param, stack


def test_old_agents_give_the_same_answers_and_export(opened):
    sample, stack = opened
    for asked in answers(sample):
        agent, _, route = asked["path"].rpartition("/")
        reply, given = stack.post(asked["path"], asked["query"]), asked["query"]
        if route == "rollouts" and stack.get(agent)["env"] == "Taxi-v4":
            assert reply["mean_return"] > asked["reply"]["mean_return"]  # its masks now count
            continue
        if route == "act" and not given.get("command"):
            asked["reply"]["in_range"] = True  # its best, even beyond the commands of its training
        assert_holds(reply, asked["reply"])
        if given.get("greedy") and not isinstance(given["observation"], dict):
            session = onnxruntime.InferenceSession(stack.client.get(f"/v1/{agent}/export").content)
            inputs = {"observation": np.float32(given["observation"]).reshape(1, -1)}
            if reply["command"]:
                inputs["command"] = np.float32([list(reply["command"].values())])
            [action], [probabilities] = session.run(None, inputs)
            assert_holds(action.tolist(), reply["action"])
            assert_holds(probabilities.tolist(), reply["probabilities"] or probabilities.tolist())


def test_unfinished_jobs_succeed_and_keep_their_rows(opened):
    sample, stack = opened
    assert len(query(sample, "SELECT job_id FROM checkpoints")) == 2
    for job_id, last_seq in query(sample, "SELECT id, last_seq FROM jobs WHERE status = 'queued'"):
        ended, rows = stack.ended(job_id), stack.metrics(job_id)
        assert ended["status"] == "succeeded"
        assert any("upgraded" in warning for warning in ended["warnings"]) == bool(last_seq)
        assert [row["seq"] for row in rows] == list(range(1, len(rows) + 1))
        assert len(rows) > last_seq and (np.diff([row["step"] for row in rows]) > 0).all()
    served = {each["id"]: stack.metrics(each["id"]) for each in stack.get("jobs")["items"]}
    kept = query(sample, "SELECT job_id, row FROM metrics")
    assert all(json.loads(row) in served[job_id] for job_id, row in kept)


def test_every_old_udrl_agent_can_be_trained_on(opened):
    sample, stack = opened
    for agent_id, summary in query(sample, "SELECT id, summary FROM agents"):
        if (agent := json.loads(summary))["algorithm"] == "udrl":
            params = {"from_agent": agent_id, "total_steps": 600, "batch_size": 32}
            stack.run({"algorithm": "udrl", "env": agent["env"], "params": params})


def test_training_on_from_an_old_agent_begins_with_its_skill():
    sql = "SELECT id, data, experience FROM agents ORDER BY number LIMIT 1"
    parent = load_trained(*query("0.1.0-kinds", sql)[0])
    trainer = new_trainer(job("udrl", "CartPole-v1", 20_000), parent)
    while trainer.progress < 0.15:
        trainer.tick()
    played = rollouts(trainer.agent, [500, 500], range(10), greedy=False)
    assert column(played, "return").mean() > 450
