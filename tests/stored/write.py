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

SMALL = {"total_steps": 3000, "hidden_sizes": [8]}
FINISHED = [
    (udrl() | {"params": SMALL}, [0.01, 0, -0.02, 0]),
    (
        udrl() | {"params": SMALL | {"preset": "classic", "gate_size": 8, "batch_size": 32}},
        [0.01, 0, -0.02, 0],
    ),
    (cisr(), 12),
]
INTERRUPTED = [udrl() | {"params": SMALL | {"total_steps": 60_000}}, cisr(units=100)]


def main(name):
    with tempfile.TemporaryDirectory() as folder, Stack(folder, slots=2) as stack:
        replies = {}
        for job, observation in FINISHED:
            job_id = stack.run(job)["id"]
            for agent in stack.get("agents", job_id=job_id)["items"]:
                query = {"observation": observation, "greedy": True}
                reply = stack.post(f"agents/{agent['id']}/act", query)
                replies[agent["id"]] = {"query": query, "reply": reply}
        for job_id in [stack.submit(job) for job in INTERRUPTED]:
            until(lambda job_id=job_id: stack.metrics(job_id))
        stack.stop()
        target = Path(__file__).with_name(f"{name}.db")
        with sqlite3.connect(f"{folder}/data/reins.db") as database:
            assert database.execute("SELECT count(*) FROM checkpoints").fetchone() == (2,)
            database.execute("VACUUM INTO ?", [str(target)])
        target.with_suffix(".json").write_text(json.dumps(replies, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
