"""Students under a cost limit, as examples/speed-limits.yaml has them, and on Taxi.

`python -m benchmarks.cisr.limits none|governor|taxi SEED…`
"""

import sys
from pathlib import Path

import yaml

from benchmarks.cisr.running import job, line, run

EXAMPLE = Path(__file__).parents[2] / "examples/speed-limits.yaml"
SHOWN = ("average_return", "average_cost", "training_cost", "failure_rate")

if __name__ == "__main__":
    name, *seeds = sys.argv[1:]
    body = yaml.safe_load(EXAMPLE.read_text())
    body["params"]["teachers"] = [body["params"]["teachers"][name == "governor"]]
    if name == "taxi":
        body = job("Taxi-v4", students=1, steps_per_unit=30_000, curve_episodes=0)
    line("Seed", *SHOWN, "Seconds")
    for seed in map(int, seeds):
        done = run(body | {"seed": seed})
        line(
            seed, *(done.result["teachers"][0][name]["mean"] for name in SHOWN), round(done.seconds)
        )
