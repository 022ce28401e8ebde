"""The docs' own commands, run as a reader would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


class Reader:
    """Puts in the last ids that were printed where the docs say JOB_ID and AGENT_ID."""

    def __init__(self, stack):
        self.stack, self.printed = stack, ""

    def run(self, code, program=("bash", "-ec")):
        for kind in ("job", "agent"):
            for found in re.findall(rf"{kind}_[0-9a-f]{{16}}", self.printed)[-1:]:
                code = code.replace(f"{kind.upper()}_ID", found)
        code = code.replace("http://127.0.0.1:8000", self.stack.url)
        env = self.stack.env | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        done = subprocess.run(
            [*program, code], env=env, cwd=self.stack.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        self.printed += done.stdout
        return done.stdout

    def python(self, code):
        return self.run(code, (sys.executable, "-Pc"))


def play(stack, agent_id, command, seed):
    """An episode in the client's own environment."""
    env = gym.make("CartPole-v1")
    observation, _ = env.reset(seed=seed)
    reward, total, ended = None, 0, False
    while not ended:
        query = {"observation": observation.tolist(), "command": command, "last_reward": reward}
        reply = stack.post(f"agents/{agent_id}/act", query | {"seed": 1000 * seed + int(total)})
        observation, reward, terminated, truncated, _ = env.step(reply["action"])
        command, total, ended = reply["command"], total + reward, terminated or truncated
    return total


@pytest.fixture(scope="module")
def stack(new_stack):
    stack = new_stack(REINS_ENV_MODULES="battery")
    shutil.copy(ROOT / "examples/battery/battery.py", stack.folder)
    with stack:
        yield stack


def test_the_readme_leads_to_an_agent_that_obeys_and_the_other_pages_use_it(stack):
    reader = Reader(stack)
    best, commanded = map(float, reader.python(blocks("README.md", "python")[0]).split())
    assert best >= 475 and commanded == pytest.approx(250, rel=0.15)

    # Its job is the one that the first request would train.
    setup, submit, *requests = blocks("README.md", "sh")[0].splitlines()
    trained = stack.get("jobs", limit=1)["items"][0]["id"]
    twin = json.loads(reader.run(f"{setup}\n{submit}"))
    stack.post(f"jobs/{twin['id']}/cancel")
    reader.printed += trained
    job, action, played = (json.loads(reader.run(f"{setup}\n{line}")) for line in requests)
    assert job["result"]["mean_return"] >= 475
    assert action["action"] in (0, 1)
    assert played["mean_return"] == pytest.approx(250, rel=0.15)

    agent_id = job["result"]["agent_id"]
    assert np.mean([play(stack, agent_id, None, seed) for seed in range(3)]) >= 475
    for asked in (100, 250):
        earned = [play(stack, agent_id, {"desired_return": asked}, seed) for seed in range(3)]
        assert np.mean(earned) == pytest.approx(asked, rel=0.15)

    def in_range(desired_return, desired_horizon):
        command = {"desired_return": desired_return, "desired_horizon": desired_horizon}
        return stack.post(f"agents/{agent_id}/rollouts", {"command": command, "episodes": 1})[
            "in_range"
        ]

    assert in_range(250, 250) and not any(
        map(in_range, (900, 250, -50), (500, 20, 100), strict=True)
    )
    assert job["warnings"] == []

    assert float(reader.python(blocks("docs/api.md", "python")[0])) > 50
    reader.run(blocks("docs/export.md", "sh")[0])
    assert float(reader.python(blocks("docs/export.md", "python")[0])) > 400


def test_the_guide_trains_an_outside_environment_with_both_algorithms(stack):
    reader = Reader(stack)
    check, safe, commanded = blocks("docs/environments.md", "sh")
    assert "Reins can train on it" in reader.run(check)
    reader.run(safe)
    alone, taught = stack.get("jobs", limit=1)["items"][0]["result"]["teachers"]
    assert alone["training_failures"]["mean"] > 0
    assert taught["training_failures"]["mean"] == 0
    assert taught["success_rate"]["mean"] > 0.9
    assert (
        0
        <= stack.post(f"agents/{taught['agent_id']}/act", {"observation": [0.2, 30]})["action"][0]
        <= 1
    )
    *_, played = (reader.run(line) for line in commanded.splitlines())
    assert "mean_return" in played


def test_the_guide_goes_from_a_table_to_a_decision(stack):
    reader = Reader(stack)
    reader.run(f"python {ROOT}/examples/shop/shop.py orders.csv 40")
    orders = reader.python(blocks("docs/logs.md", "python")[0]).splitlines()
    assert [10 < json.loads(order)[0] <= 40 for order in orders] == [True, True]


def test_a_trainer_runs_with_no_service(stack):
    assert float(Reader(stack).python(blocks("docs/architecture.md", "python")[0])) > 0.9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
