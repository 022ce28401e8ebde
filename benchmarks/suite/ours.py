"""A default UDRL job, with the trainer in this process so that it can be scored on the way."""

from typing import Any

import numpy as np

from benchmarks.suite.tasks import Curve, Json, Task, first_seed
from core.agents.rollouts import rollouts
from core.data.evaluation import column
from core.udrl.calibration import RUNGS
from core.udrl.spec import UdrlJob
from core.udrl.trainer import UdrlTrainer

PROMISES, PROMISE_EPISODES = 6, 10
"""How many commands across an agent's range are tried, if it calls them in range."""


def run(task: Task, seed: int, checks: bool = True, **params: Any) -> Json:
    params, curve = {"total_steps": task.steps} | params, Curve(task)
    job = UdrlJob(algorithm="udrl", env=task.env, env_kwargs=task.kwargs, seed=seed, params=params)
    trainer = UdrlTrainer(job.prepare()[0])

    def so_far(episodes: int, steps: int) -> float:
        agent, first = trainer.agent, first_seed(seed, steps)
        top = trainer.learner.ladder(RUNGS)[-1].tolist()
        ways = [False, True] if agent.actions.parts else [True]
        played = (rollouts(agent, top, range(first, first + episodes), way) for way in ways)
        return max(column(each, "return").mean() for each in played)

    while not trainer.done:
        if trainer.tick() and checks:
            curve.check(trainer.steps, so_far)
    outcome, first = trainer.outcome(), first_seed(seed, task.steps)
    agent, rules = outcome.agents[0].agent, (trainer.params.failure, None, None)

    def ask(episodes: int, desired: float | None = None, horizon: float | None = None) -> Json:
        command = agent.complete(np.array([[desired, horizon]], float))[0].tolist()
        played = rollouts(agent, command, range(first, first + episodes), agent.greedy, rules)
        returns = column(played, "return")
        found = {"mean": returns.mean(), "miss": abs(returns - command[0]).mean()}
        found["length"] = np.median(column(played, "length"))
        found["failed"] = (column(played, "failures") > 0).mean()
        return {"return": desired} | {name: round(float(x), 3) for name, x in found.items()}

    curve.add(trainer.steps, lambda: ask(task.episodes)["mean"])
    result = curve.result()
    if task.commands:
        result["commands"] = [ask(2 * PROMISE_EPISODES, *command) for command in task.commands]
    if not checks:
        return result
    lowest, highest = agent.facts["calibrated_range"]
    tried = np.linspace(lowest, highest, 2 * PROMISES + 1)[1::2].tolist()
    promised = [desired for desired in tried if agent.seen_to_do(desired, None)]
    result |= {"range": highest - lowest, "warnings": len(outcome.warnings)}
    result["promises"] = [ask(PROMISE_EPISODES, desired) for desired in promised]
    return result
