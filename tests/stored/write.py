"""Writes the sample of what this version stores: `python -m tests.stored.write NAME`.

Run it once for each release that changes the schema or a snapshot. Never write an old one again.
"""

import json
import sqlite3
import sys
import tempfile
from pathlib import Path

from tests.support.jobs import cisr, udrl
from tests.support.servers import Stack, until

POLE, PENDULUM = [0.01, 0, -0.02, 0], [0.6, 0.8, -1]
NESTED = {"z": [[0.1, 0.2], [0.3, -0.4]], "pair": [-1, [0, 1]], "m": [1, 2]}
CLASSIC = {"preset": "classic", "gate_size": 8, "batch_size": 32, "buffer_size": 10}


def commanded(env, steps=3000, **params):
    return udrl(env) | {"params": {"total_steps": steps, "hidden_sizes": [8], **params}}


def student(env, units=1, **settings):
    params = {"students": 1, "units": units, "steps_per_unit": 2000, "test_episodes": 2}
    return cisr(env=env) | {"params": params | {"student": {"hidden": [8], **settings}}}


FINISHED = [
    (commanded("CartPole-v1", 150_000, hidden_sizes=[24, 24], learning_rate=0.004), POLE),
    (commanded("CartPole-v1", 60_000, learning_rate=0.01, target_return=150), POLE),
    (commanded("CartPole-v1", delayed_reward=True), POLE),
    (commanded("Pendulum-v1", 6000, episodes_per_round=3), PENDULUM),
    (commanded("Pendulum-v1", return_cap=-100, **CLASSIC), PENDULUM),
    (commanded("Nested-v0"), NESTED),
    (commanded("Nested-v0", **CLASSIC), NESTED),
    (commanded("FrozenLake-v1"), 4),
    (student("Pendulum-v1"), PENDULUM),
    (student("Nested-v0"), NESTED),
    (student("Taxi-v4"), 328),
]
INTERRUPTED = [
    commanded("Pendulum-v1", 30_000, rounds=12, episodes_per_round=8, **CLASSIC),
    student("Pendulum-v1", units=40),
]
QUEUED = [commanded("CartPole-v1"), cisr()]


def questions(agent, observation):
    queries = [{"greedy": True}, {"seed": 1}, {"seed": 2}]
    if rows := agent.get("calibration"):
        command = {"desired_return": rows[len(rows) // 2]["desired_return"]}
        queries.append({"seed": 3, "command": command, "last_reward": 1})
    asked = [("act", {"observation": observation, **query}) for query in queries]
    return [*asked, ("rollouts", {"episodes": 2, "seed": 4})]


def main(name):
    settings = {"REINS_ENV_MODULES": "tests.support.envs", "PYTHONPATH": str(Path.cwd())}
    with tempfile.TemporaryDirectory() as folder, Stack(folder, slots=2, **settings) as stack:
        answers = []
        for job, observation in FINISHED:
            [agent] = stack.get("agents", job_id=stack.run(job)["id"])["items"]
            for route, query in questions(agent, observation):
                path = f"agents/{agent['id']}/{route}"
                answers.append({"path": path, "query": query, "reply": stack.post(path, query)})
        running = [stack.submit(job) for job in INTERRUPTED]
        for job in QUEUED:
            stack.submit(job)
        until(lambda: all(stack.metrics(job_id) for job_id in running))
        stack.stop()
        target = Path(__file__).with_name(f"{name}.db")
        with sqlite3.connect(f"{folder}/data/reins.db") as database:
            assert database.execute("SELECT count(*) FROM checkpoints").fetchone() == (2,)
            database.execute("VACUUM INTO ?", [str(target)])
        lines = ",\n".join(map(json.dumps, answers))
        target.with_suffix(".json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main(sys.argv[1])
