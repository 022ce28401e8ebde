"""An agent to train on from whose networks are other ones, so that it is imitated at first."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from core.data.collector import COMMAND
from core.nn.encoders import Batch
from core.nn.policy import Policy
from core.udrl.agent import UdrlAgent


class Model(Policy):
    """It is asked with no budget, whether or not it or the job has any."""

    def __init__(self, agent: UdrlAgent) -> None:
        super().__init__(agent.actions)
        self.policy, self.budgeted = agent.policy, agent.budgeted
        self.log_std = agent.policy.log_std

    def outputs(self, batch: Batch) -> Tensor:
        commands = pad(batch[COMMAND][:, :2], (0, int(self.budgeted)), value=torch.inf)
        return self.policy.outputs(batch | {COMMAND: commands})
