"""The registry: all that the service knows of each algorithm."""

import importlib
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from core.agents.agent import Agent
from core.cisr.agent import CisrAgent
from core.cisr.spec import CisrJob
from core.common.errors import InvalidError
from core.common.model import fold, fold_keys
from core.common.snapshot import FORMAT_VERSION, Snapshot
from core.jobs.spec import JobSpec
from core.jobs.trainer import Trained, Trainer
from core.udrl.agent import UdrlAgent
from core.udrl.spec import UdrlJob
from core.upgrade import agents as upgrade


@dataclass(frozen=True)
class Algorithm:
    spec: type[JobSpec]
    agent: type[Agent]
    trainer: str
    """As `module:Class`, because trainers import Numba and more, and only workers need those."""

    def trainer_module(self) -> ModuleType:
        return importlib.import_module(self.trainer.partition(":")[0])

    def warm_up(self) -> None:
        """Compile now what would make a job's first step look like a hang."""
        if hasattr(module := self.trainer_module(), "warm_up"):
            module.warm_up()

    def new_trainer(self, spec: JobSpec, parent: Trained | None = None, cores: int = 1) -> Trainer:
        return getattr(self.trainer_module(), self.trainer.partition(":")[2])(spec, parent, cores)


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
    if snapshot.version < FORMAT_VERSION:
        return upgrade.agent(snapshot)
    return ALGORITHMS[snapshot.meta["algorithm"]].agent.restore(snapshot)


def load_trained(id: str, data: bytes, experience: bytes | None) -> Trained:
    agent, kept = load_agent(data), Snapshot.from_bytes(experience) if experience else None
    if kept and kept.version < FORMAT_VERSION:
        kept = upgrade.experience(agent, kept)
    return Trained(agent, kept, id)
