"""Small jobs, run with no service."""

from core.cisr.spec import CisrJob
from core.cisr.trainer import CisrTrainer

LAKE = "reins/FrozenLake-v0"


def leaning(weights, bound):
    """The two regions in which a weighted sum is beyond ±bound."""
    return [[{"weights": weights, "above": bound}], [{"weights": weights, "below": -bound}]]


def fixed(**intervention):
    return {"kind": "fixed", "intervention": intervention}


def prepare(env=LAKE, env_kwargs=None, seed=0, **params):
    body = {"algorithm": "cisr", "env": env, "env_kwargs": env_kwargs or {}, "seed": seed}
    return CisrJob.model_validate({**body, "params": params}).prepare()


def train(*args, **kwargs):
    """The metric rows and the outcome."""
    trainer, rows = CisrTrainer(prepare(*args, **kwargs)[0], None), []
    while not trainer.done:
        rows += trainer.step()
    return rows, trainer.outcome()
