"""An agent as an ONNX graph, traced from the same code that answers queries."""

import io
import warnings

import onnx
import torch

from core.agents.agent import Agent, CommandedAgent
from core.common.jsontext import dumps


class _Graph(torch.nn.Module):
    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent
        self.weights = {name: torch.tensor(array) for name, array in agent.weights.items()}
        self.levels = torch.tensor(agent.actions.levels.ravel())
        self.offsets = torch.arange(agent.actions.parts) * agent.actions.options

    def forward(
        self, observation: torch.Tensor, command: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        actions = self.agent.actions
        logits = self.agent.forward(torch, self.weights, observation, command)
        probabilities = actions.probabilities(torch, logits)
        action = self.levels[probabilities.argmax(-1) + self.offsets].reshape(-1, *actions.shape)
        single = actions.description["type"] == "Discrete"
        return action, probabilities[:, 0] if single else probabilities


def to_onnx(agent: Agent) -> bytes:
    inputs = {"observation": torch.zeros(2, agent.observations.size)}
    if isinstance(agent, CommandedAgent):
        inputs["command"] = torch.ones(2, 2)
    outputs = ["action", "probabilities"]
    traced = io.BytesIO()
    # The tracer, which needs no extra package, warns of its age and of every constant.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Graph(agent),
            tuple(inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "batch"} for name in [*inputs, *outputs]},
            opset_version=18,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    about = {**agent.summary(), "action_levels": agent.actions.levels}
    onnx.helper.set_model_props(model, {key: dumps(value) for key, value in about.items()})
    return model.SerializeToString()
