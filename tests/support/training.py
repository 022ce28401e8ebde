"""Trainers and agents, run with no service."""

import numpy as np

from core.agents.agent import CommandedAgent
from core.agents.rollouts import rollouts
from core.algorithms import ALGORITHMS, parse_job
from core.common.snapshot import Snapshot
from core.data.evaluation import column


def new_trainer(job, parent=None, cores=1):
    spec, _ = parse_job(job).prepare(parent and parent.agent)
    return ALGORITHMS[spec.algorithm].new_trainer(spec, parent, cores)


def begun(trainer):
    """The trainer, once it has probed its environment."""
    while not trainer.begun:
        trainer.tick()
    return trainer


def job(algorithm, env, steps, **fields):
    """One agent, trained for so many steps to do its best."""
    udrl = {"total_steps": steps, "obedience_share": 0}
    cisr = {"students": 1, "units": 1, "steps_per_unit": steps, "test_episodes": 8}
    params = (udrl if algorithm == "udrl" else cisr) | fields.pop("params", {})
    return {"algorithm": algorithm, "env": env, "params": params, **fields}


def finish(trainer):
    """The outcome and the metric rows."""
    rows = []
    while not trainer.done:
        rows += trainer.step()
    return trainer.outcome(), rows


def stored(snapshot):
    return Snapshot.from_bytes(snapshot.to_bytes())


def essence(outcome):
    """All of an outcome but its ids."""
    text = repr(outcome.result)
    for trained in outcome.agents:
        text = text.replace(trained.id, "")
    return text, [trained.agent.snapshot().to_bytes() for trained in outcome.agents]


def returns(outcome, desired=np.nan, episodes=20):
    """Of fresh episodes, by default at the best command."""
    agent, command = outcome.agents[0].agent, None
    if isinstance(agent, CommandedAgent):
        command = agent.complete(np.array([[desired, np.nan, np.nan][: agent.command_size]]))[
            0
        ].tolist()
    return column(rollouts(agent, command, range(episodes), agent.greedy), "return")
