"""Measures whatever results.jsonl lacks, then rewrites the tables of docs/udrl-results.md."""

import argparse
import json
import os
from collections.abc import Callable
from functools import partial

from benchmarks.suite import ablations, ours, report
from benchmarks.suite.tasks import TASKS, Json, Task, random_score

os.environ["REINS_ENV_MODULES"] = "benchmarks.suite.tasks"


def peer(name: str, task: Task, seed: int) -> Json:
    from benchmarks.suite import peers  # they take seconds to import

    return peers.run(name, task, seed)


LEARNERS = {
    "random": random_score,
    "reins": ours.run,
    "sb3": partial(peer, "sb3"),
    "sbx": partial(peer, "sbx"),
}
RUNS: dict[tuple[str, str], Callable[[int], Json]] = {
    (learner, name): partial(run, task)
    for name, task in TASKS.items()
    for learner, run in LEARNERS.items()
}
for mechanism, ablation in ablations.ABLATIONS.items():
    for name in ablation.tasks:
        RUNS["ablation", name] = partial(ablations.run, None, name)
        RUNS[f"ablation/{mechanism}", name] = partial(ablations.run, mechanism, name)

parser = argparse.ArgumentParser("python -m benchmarks.suite", description=__doc__)
parser.add_argument("--learners", nargs="*", default=[*LEARNERS, "ablation"])
parser.add_argument("--tasks", nargs="*", help="default: all")
parser.add_argument("--seeds", nargs="*", type=int, default=[901, 902, 903])
options = parser.parse_args()

for seed in options.seeds:
    for (learner, name), run in RUNS.items():
        wanted = learner.split("/")[0] in options.learners and name in (options.tasks or [name])
        if wanted and seed not in [each["seed"] for each in report.stored()[learner, name]]:
            line = json.dumps({"learner": learner, "task": name, "seed": seed, **run(seed)})
            print(line, flush=True)
            with report.RESULTS.open("a") as results:
                print(line, file=results)
report.write()
