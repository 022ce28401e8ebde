"""The registry: all that the service knows of each algorithm."""

import importlib
from dataclasses import dataclass
from typing import Any

from core.agents.agent import Agent
from core.cisr.agent import CisrAgent
from core.cisr.spec import CisrJob
from core.common.errors import InvalidError
from core.common.model import fold, fold_keys
from core.common.snapshot import Snapshot
from core.jobs.spec import JobSpec
from core.jobs.trainer import Trained, Trainer
from core.udrl.agent import UdrlAgent
from core.udrl.spec import UdrlJob


@dataclass(frozen=True)
class Algorithm:
    spec: type[JobSpec]
    agent: type[Agent]
    trainer: str
    """As `module:Class`, because trainers import torch and only workers should pay for that."""

    def warm_up(self) -> None:
        """Import and compile now what the first job would otherwise wait for."""
        module = importlib.import_module(self.trainer.partition(":")[0])
        if hasattr(module, "warm_up"):
            module.warm_up()

    def new_trainer(self, spec: JobSpec, parent: Trained | None = None) -> Trainer:
        module, _, name = self.trainer.partition(":")
        return getattr(importlib.import_module(module), name)(spec, parent)


ALGORITHMS = {
    "udrl": Algorithm(UdrlJob, UdrlAgent, "core.udrl.trainer:UdrlTrainer"),
    "cisr": Algorithm(CisrJob, CisrAgent, "core.cisr.trainer:CisrTrainer"),
}


def parse_job(data: Any) -> JobSpec:
    """A request as its algorithm's spec. Raises InvalidError or pydantic's ValidationError."""
    if not isinstance(data, dict):
        raise InvalidError('a job is a JSON object, such as {"algorithm": "udrl", "env": "…"}')
    data = fold_keys(data, ["algorithm"])
    name = fold(data.get("algorithm"))
    if not isinstance(name, str) or name not in ALGORITHMS:
        raise InvalidError(f"algorithm: must be one of {', '.join(ALGORITHMS)}")
    return ALGORITHMS[name].spec.model_validate({**data, "algorithm": name})


def load_agent(data: bytes) -> Agent:
    snapshot = Snapshot.from_bytes(data)
    return ALGORITHMS[snapshot.meta["algorithm"]].agent.restore(snapshot)
