"""A trained student. It takes no command."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from core.agents.agent import Agent
from core.envs.actions import Actions
from core.envs.observations import VECTOR, Observations
from core.nn.encoders import Batch
from core.nn.layers import Cohort, tanh
from core.nn.network import Network
from core.nn.policy import Categorical, Policy


class StudentPolicy(Policy):
    """Tanh layers. With none, and a Discrete observation, it is a table."""

    offsets: Tensor
    """For each value of a Discrete observation, added to the outputs and not trained."""

    def __init__(
        self,
        observations: Observations,
        actions: Actions,
        hidden: Sequence[int],
        rng: np.random.Generator,
        cohort: Cohort = (),
    ) -> None:
        super().__init__(actions, cohort)
        self.network = Network(observations, [*hidden, actions.width], tanh, rng, cohort=cohort)
        # In a table, it is all that states share: what carries a direction on to new ones.
        is_table = observations.states and not hidden
        self.bias = nn.Parameter(torch.zeros(*cohort, 1, actions.width)) if is_table else None
        self.register_buffer("offsets", torch.zeros(*cohort, observations.states, actions.width))
        self._first = int(observations.description.get("start", 0)) if observations.states else 0
        states = torch.arange(observations.states) + self._first
        self._every_state = {VECTOR: states.float()[:, None].expand(*cohort, -1, 1)}

    def outputs(self, batch: Batch) -> Tensor:
        outputs = self.network(batch) if self.bias is None else self.network(batch) + self.bias
        if batch is self._every_state:
            return outputs + self.offsets
        if not self.offsets.shape[-2]:
            return outputs
        states = (batch[VECTOR].long() - self._first).expand_as(outputs)
        return outputs + self.offsets.gather(-2, states)

    def table(self) -> Categorical:
        """The policy in each state of a Discrete observation."""
        table = self(self._every_state).discrete
        assert table
        return table


class CisrAgent(Agent):
    algorithm = "cisr"

    @classmethod
    def new_policy(
        cls, observations: Observations, actions: Actions, facts: dict[str, Any]
    ) -> Policy:
        return StudentPolicy(observations, actions, facts["hidden"], np.random.default_rng(0))

    def details(self) -> dict[str, Any]:
        return {name: value for name, value in self.facts.items() if name != "hidden"}
