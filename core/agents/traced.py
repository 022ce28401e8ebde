"""A policy's forward pass, traced for queries: at one row, Python's share of it is most of it."""

import warnings

import torch
from torch import Tensor

from core.envs.observations import Arrays
from core.nn.network import tensors
from core.nn.policy import Policy


class _Answers(torch.nn.Module):
    def __init__(self, policy: Policy, names: list[str]) -> None:
        super().__init__()
        self.policy, self.names = policy, names

    def forward(self, *inputs: Tensor) -> Tensor:
        distribution = self.policy(dict(zip(self.names, inputs, strict=True)))
        discrete, continuous = distribution.discrete, distribution.continuous
        if discrete and continuous:
            return torch.cat([discrete.probabilities.flatten(1), continuous.mean], 1)
        return discrete.probabilities.flatten(1) if discrete else distribution.mode()


class Traced:
    """Gives rows like the policy's outputs, with probabilities in place of the logits."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.stds: list[float] = policy.log_std.exp().ravel().tolist()
        self._graphs: dict[tuple[str, ...], torch.ScriptMethod] = {}

    def __call__(self, inputs: Arrays) -> list[list[float]]:
        if (names := tuple(inputs)) not in self._graphs:
            example = tensors({name: rows[[0, 0]] for name, rows in inputs.items()})
            # The tracer warns of its age and of every constant.
            with warnings.catch_warnings(action="ignore"):
                module = _Answers(self._policy, list(names)).eval()
                traced = torch.jit.trace(module, tuple(example.values()), check_trace=False)
                self._graphs[names] = traced.forward
        with torch.inference_mode():
            return self._graphs[names](*map(torch.from_numpy, inputs.values())).tolist()
