"""The steps to a confirmed 270 on LunarLander, from a log's agent and from nothing.

`python -m benchmarks.logs.onward FOLDER SEED…`
"""

import sys
from pathlib import Path

from benchmarks.logs.__main__ import read
from benchmarks.logs.making import CASES
from core.jobs.trainer import Outcome, Trainer
from core.udrl.log_trainer import LogTrainer
from core.udrl.spec import UdrlJob
from core.udrl.trainer import UdrlTrainer

TARGET = 270


def finished(trainer: Trainer) -> Outcome:
    while not trainer.done:
        trainer.step()
    return trainer.outcome()


if __name__ == "__main__":
    log = read(CASES["lander"], Path(sys.argv[1]))
    for seed in map(int, sys.argv[2:]):
        job = UdrlJob(algorithm="udrl", dataset=log.id, seed=seed).prepare(log=log.summary)[0]
        for parent in (finished(LogTrainer(job, log)).agents[0], None):
            params = {"target_return": TARGET, "from_agent": parent and parent.id}
            job = UdrlJob(algorithm="udrl", env="LunarLander-v3", seed=seed, params=params)
            spec = job.prepare(parent and parent.agent)[0]
            result = finished(UdrlTrainer(spec, parent)).result
            figures = (result[name] for name in ("steps", "target_reached", "mean_return"))
            print(seed, "from the log" if parent else "from nothing", *figures, flush=True)
