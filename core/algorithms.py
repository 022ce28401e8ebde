"""The registry: all that the service knows of each algorithm."""

import importlib
import pkgutil
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from core.agents.agent import Agent
from core.cisr.agent import CisrAgent
from core.cisr.spec import CisrJob
from core.common.errors import InvalidError
from core.common.model import fold, fold_keys
from core.common.snapshot import FORMAT_VERSION, Snapshot
from core.data.logs.log import Log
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
    log_trainer: str = ""
    """For a job with a dataset."""

    def trainer_modules(self) -> list[ModuleType]:
        names = filter(None, (self.trainer, self.log_trainer))
        return [importlib.import_module(name.partition(":")[0]) for name in names]

    def warm_up(self) -> None:
        """Compile now what would make a job's first step look like a hang."""
        for module in self.trainer_modules():
            if hasattr(module, "warm_up"):
                module.warm_up()

    def new_trainer(
        self, spec: JobSpec, parent: Trained | None = None, cores: int = 1, log: Log | None = None
    ) -> Trainer:
        if log:
            return pkgutil.resolve_name(self.log_trainer)(spec, log, cores)
        return pkgutil.resolve_name(self.trainer)(spec, parent, cores)


ALGORITHMS = {
    "udrl": Algorithm(
        UdrlJob, UdrlAgent, "core.udrl.trainer:UdrlTrainer", "core.udrl.log_trainer:LogTrainer"
    ),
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
