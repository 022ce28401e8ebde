"""Times through HTTP, beside Stable-Baselines3. Give `lakes` or `lander`; pin it to one core."""

import sys
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import yaml

from benchmarks.cisr import peers
from benchmarks.cisr.running import LAKE, SMILEY, job, line
from benchmarks.service import run_job, seconds, serve

BUDGET = 105_600
STUDY = Path(__file__).parents[2] / "examples/article-study.yaml"
LANDER, LANDER_STEPS = "LunarLander-v3", 150_000


def timed(client: httpx.Client, body: dict[str, Any]) -> float:
    return seconds(lambda: run_job(client, body))


def lakes(client: httpx.Client) -> None:
    times = [timed(client, job(LAKE)) for _ in range(5)]
    line("Reins, 10 students, five jobs in a row", *(f"{each:.2f} s" for each in times))
    for name, published, steps in (("default", False, BUDGET), ("published", True, BUDGET // 10)):
        ten = peers.lake_seconds(LAKE, steps, published) * 10 * BUDGET / steps
        line(
            f"SB3, {name} network, scaled from {steps} steps",
            f"{ten:.0f} s",
            f"{ten / median(times):.0f}×",
        )
    for env in (LAKE, SMILEY):
        line(
            f"Learning a teacher, {env}", f"{timed(client, job(env, teachers=['optimized'])):.1f} s"
        )
    study = yaml.safe_load(STUDY.read_text())
    line("The article's study", f"{seconds(lambda: run_job(client, study, 'studies')):.1f} s")


def lander(client: httpx.Client) -> None:
    peer = LANDER_STEPS / peers.lander_seconds(LANDER, LANDER_STEPS)
    line("SB3, the paper's settings", f"{peer:.0f} steps/s")
    budget = {"units": 1, "steps_per_unit": LANDER_STEPS, "test_episodes": 1}
    for preset, students in (("fast", 5), ("fast", 1), ("classic", 1)):
        body = job(
            LANDER, teachers=["narrow"], students=students, student={"preset": preset}, **budget
        )
        rate = students * LANDER_STEPS / timed(client, body)
        line(f"Reins, {preset}, {students} at once", f"{rate:.0f} steps/s", f"{rate / peer:.1f}×")


if __name__ == "__main__":
    with serve(workers=1) as client:
        {"lakes": lakes, "lander": lander}[sys.argv[1]](client)
