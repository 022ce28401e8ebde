import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from tests.support.jobs import udrl


@pytest.mark.parametrize("release", ["0.1.0"])
def test_what_a_release_stored_opens_whole(new_stack, release):
    sample = Path(__file__).with_name(f"{release}.db")
    stack = new_stack()
    (stack.folder / "data").mkdir()
    copy = shutil.copy(sample, stack.folder / "data/reins.db")
    with sqlite3.connect(copy) as database:
        rows = database.execute("SELECT job_id, row FROM metrics").fetchall()
        interrupted = [id for (id,) in database.execute("SELECT job_id FROM checkpoints")]
    database.close()

    with stack:
        for agent_id, asked in json.loads(sample.with_suffix(".json").read_text()).items():
            expected = asked["reply"]
            expected["probabilities"] = pytest.approx(expected["probabilities"], abs=1e-5)
            assert stack.post(f"agents/{agent_id}/act", asked["query"]) == expected
        assert len(interrupted) == 2
        for job_id in interrupted:
            assert stack.ended(job_id)["status"] == "succeeded"
            assert f"job={job_id} resumes after" in stack.log.read_text()
        served = {job["id"]: stack.metrics(job["id"]) for job in stack.get("jobs")["items"]}
        assert all(json.loads(row) in served[job_id] for job_id, row in rows)
        oldest = stack.get("agents")["items"][-1]["id"]
        stack.run(udrl() | {"params": {"from_agent": oldest, "total_steps": 2000}})
