"""An agent as an ONNX graph, traced from the same module that answers queries."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from core.agents.agent import Agent, CommandedAgent
from core.common.jsontext import dumps
from core.data.collector import COMMAND
from core.envs.actions import MASK
from core.envs.observations import Arrays
from core.nn.network import tensors

NOISE = "noise"
OUTPUTS = ["action", "probabilities"]
COMMAND_FACTS = ("delayed_reward", "return_cap", "trained_range", "least_cost_a_step")
"""What a caller needs to move a command on, and to judge it."""


class _Graph(torch.nn.Module):
    def __init__(self, agent: Agent, names: list[str]) -> None:
        super().__init__()
        self.policy, self.actions, self.names = agent.policy, agent.actions, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        actions, batch = self.actions, dict(zip(self.names, inputs, strict=True))
        if MASK in batch:
            batch[MASK] = batch[MASK] > 0
        distribution = self.policy(batch)
        likeliest = distribution.mode()
        normals = batch[NOISE].expand_as(likeliest)
        uniforms = (0.5 + 0.5 * torch.erf(normals * 0.5**0.5)).clamp(max=1 - 2**-24)
        noise = torch.where(torch.arange(actions.size) < actions.parts, uniforms, normals)
        rows = torch.where(normals == 0, likeliest, distribution.sample(noise))
        if not distribution.discrete:
            return self._values(rows), rows[:, :0, None]
        probabilities = distribution.discrete.probabilities
        single = actions.description["type"] == "Discrete"
        return self._values(rows), probabilities[:, 0] if single else probabilities

    def _values(self, rows: Tensor) -> Tensor:
        """As `Actions.values`, but a Tuple or a Dict is one row of float32 numbers."""
        actions, parts = self.actions, []
        for leaf in actions.leaves:
            columns = leaf.columns
            if leaf.continuous:
                ends = (actions.centre, actions.scale, actions.low, actions.high)
                centre, scale, low, high = (torch.tensor(end[columns]) for end in ends)
                part = (centre + scale * rows[:, actions.parts :][:, columns]).clamp(low, high)
                part = part if leaf.dtype.kind == "f" else part.round()
            else:
                firsts = torch.arange(actions.parts)[columns] * actions.options
                part = torch.tensor(actions.levels.ravel())[rows[:, columns].long() + firsts]
            parts.append(part)
        if "spaces" in actions.description:
            return torch.cat(parts, 1).float()
        dtype = torch.from_numpy(np.zeros(0, leaf.dtype)).dtype
        return part.to(dtype).reshape(-1, *leaf.shape)


def to_onnx(agent: Agent) -> bytes:
    actions, inputs = agent.actions, agent.observations.blank(2)
    if isinstance(agent, CommandedAgent):
        inputs[COMMAND] = np.ones((2, agent.command_size), np.float32)
    defaults: Arrays = {NOISE: np.zeros((1, actions.size), np.float32)}
    if actions.mask_size:
        defaults[MASK] = np.ones((1, actions.mask_size), np.float32)
    inputs |= {name: default.repeat(2, 0) for name, default in defaults.items()}
    traced = io.BytesIO()
    # The tracer, which needs no extra package, warns of its age and of every constant.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Graph(agent, list(inputs)),
            tuple(tensors(inputs).values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=OUTPUTS,
            dynamic_axes={name: {0: "batch"} for name in [*inputs, *OUTPUTS]},
            opset_version=18,
            dynamo=False,
        )
    model = onnx.load_from_string(traced.getvalue())
    if COMMAND in inputs and COMMAND not in [given.name for given in model.graph.input]:
        # The tracer drops what an agent that only does its best never reads.
        shape = ["batch", inputs[COMMAND].shape[1]]
        unread = helper.make_tensor_value_info(COMMAND, onnx.TensorProto.FLOAT, shape)
        model.graph.input.insert(list(inputs).index(COMMAND), unread)
    for given in model.graph.input:
        if given.name in defaults:
            _make_optional(model.graph, given, defaults[given.name])
    about = {**agent.summary(), "noise_size": actions.size, "action_levels": _levels(agent)}
    about |= {name: agent.facts[name] for name in COMMAND_FACTS if name in agent.facts}
    about |= agent.promises if isinstance(agent, CommandedAgent) else {}
    helper.set_model_props(model, {key: dumps(value) for key, value in about.items()})
    return model.SerializeToString()


def _levels(agent: Agent) -> np.ndarray:
    dtypes = [leaf.dtype for leaf in agent.actions.leaves]
    return agent.actions.levels.astype(np.result_type(*dtypes))


def _make_optional(graph: onnx.GraphProto, given: onnx.ValueInfoProto, default: np.ndarray) -> None:
    """Let callers leave an input out, which torch's exporter cannot say."""
    name, used = given.name, f"{given.name}_used"

    def branch(operator: str, inputs: list[str], **attributes: onnx.TensorProto) -> onnx.GraphProto:
        result = helper.make_tensor_value_info(f"{name}_{operator}", onnx.TensorProto.FLOAT, None)
        node = helper.make_node(operator, inputs, [result.name], **attributes)
        return helper.make_graph([node], result.name, [], [result])

    for node in graph.node:
        node.input[:] = [used if each == name else each for each in node.input]
    given.type.CopyFrom(helper.make_optional_type_proto(given.type))
    branches = {
        "then_branch": branch("OptionalGetElement", [name]),
        "else_branch": branch("Constant", [], value=numpy_helper.from_array(default)),
    }
    graph.node.insert(0, helper.make_node("If", [f"{name}_given"], [used], **branches))
    graph.node.insert(0, helper.make_node("OptionalHasElement", [name], [f"{name}_given"]))
