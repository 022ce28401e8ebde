"""Agents and experience in snapshot format 1, as 0.1.0 stored them."""

from collections.abc import Callable
from itertools import count, takewhile

import numpy as np
import torch
from torch import Tensor

from core.agents.agent import Agent
from core.cisr.agent import CisrAgent
from core.common.snapshot import Snapshot
from core.data.collector import COMMAND
from core.envs.actions import MASK, Actions
from core.envs.catalogue import Task
from core.envs.observations import VECTOR, Observations
from core.jobs.checkpoints import pack
from core.nn.encoders import Batch
from core.nn.policy import Policy
from core.udrl.agent import UdrlAgent

Weights = dict[str, Tensor]


class OldPolicy(Policy):
    """The networks that today's learners no longer have: any student, and the fast preset's."""

    def __init__(self, observations: Observations, actions: Actions, weights: Weights, facts: dict):
        super().__init__(actions)
        self.weights, self.facts, self.width = weights, facts, observations.width
        blank = observations.blank(1)[VECTOR]
        self.discrete = torch.tensor(np.isin(np.arange(observations.size), observations.discrete))
        self.firsts = torch.tensor(observations.columns(blank)[0] - blank.astype(int))
        self.plain, self.bias = (
            not len(observations.discrete),
            torch.tensor([facts.get("bias", 0), 0]),
        )
        self.stacks = {
            stack: [
                (weights[f"{stack}{i}.bias"], weights[f"{stack}{i}.weight"])
                for i in takewhile(lambda i: f"{stack}{i}.bias" in weights, count())  # noqa: B023
            ]
            for stack in ("", "policy.", "specialist.", "chooser.")
        }

    def outputs(self, batch: Batch) -> Tensor:
        weights, features = self.weights, batch[VECTOR]
        if not self.plain:
            places = self.firsts + torch.where(self.discrete, features, 0).long()
            if "table" in weights:
                return weights["table"][places[:, 0]]
            values = torch.where(self.discrete, 1, features)
            features = values.new_zeros(values.shape[0], self.width).scatter(1, places, values)
        if COMMAND not in batch:
            standard = (features - weights["mean"]) / weights["spread"]
            return self._run("", standard.clamp(-10, 10), torch.tanh)

        scaled = (batch[COMMAND] - self.bias) * weights["command_gain"]
        standard = (features - weights["centre"]) * weights["gain"]
        x = torch.cat([standard, scaled, scaled / (scaled.abs() + 0.05)], 1).clamp(-10, 10)
        outputs, sharpness = self._run("policy.", x), self.facts["sharpness"]
        if self.stacks["specialist."]:
            turn = (3 * self._run("chooser.", x)).sigmoid()
            outputs = outputs.lerp(sharpness * self._run("specialist.", x), turn)
        else:
            outputs = sharpness * outputs
        width = self.actions.width
        return outputs[:, :width].add(outputs[:, width:], alpha=self.facts["ambition"])

    def _run(self, stack: str, x: Tensor, activation: Callable = torch.relu) -> Tensor:
        for depth, (bias, weight) in enumerate(self.stacks[stack]):
            x = torch.addmm(bias, activation(x) if depth else x, weight)
        return x


def agent(snapshot: Snapshot) -> Agent:
    meta, facts = snapshot.meta, snapshot.meta["facts"]
    observations = Observations(meta["observation_space"])
    actions = Actions(meta["action_space"], meta["action_bins"])
    weights = {name: torch.tensor(array) for name, array in snapshot.tensors.items()}
    if facts.get("preset") == "classic":
        policy = UdrlAgent.new_policy(observations, actions, facts)
        policy.load_state_dict(policy.state_dict() | _classic(observations, weights, facts))
    else:
        policy = OldPolicy(observations, actions, weights, facts)
    kind = UdrlAgent if meta["algorithm"] == "udrl" else CisrAgent
    return kind(Task(meta["env"], meta["env_kwargs"]), observations, actions, policy, facts)


def _classic(observations: Observations, old: Weights, facts: dict) -> Weights:
    """The same function, in today's module."""
    rows, bias = old["state.0.weight"], old["state.0.bias"][None]
    places = observations.columns(observations.blank(1)[VECTOR])[0][0]
    is_amount = torch.tensor(np.isin(np.arange(len(rows)), places[observations.quantities]))
    new: Weights = {}
    if is_amount.any():
        new |= {"state.linear.weight": rows[is_amount], "state.linear.bias": bias}
    if not is_amount.all():
        # With no linear layer, the looked-up rows share its bias among them.
        share = 0 if is_amount.any() else bias / len(observations.discrete)
        new["state.lookup.weight"] = rows[~is_amount] + share
    overshoot = facts["bias"] * old["command_gain"][0] * old["command.0.weight"][:1]
    new["command.weight"] = old["command.0.weight"]
    new["command.bias"] = old["command.0.bias"] - overshoot
    for depth in range(len(facts["hidden_sizes"]) + 1):
        new[f"layers.{depth}.weight"] = old[f"policy.{depth}.weight"]
        new[f"layers.{depth}.bias"] = old[f"policy.{depth}.bias"][None]
    return new


def experience(owner: Agent, snapshot: Snapshot) -> Snapshot | None:
    """A classic agent keeps its replay buffer. A fast one's is for networks that are gone."""
    if owner.facts["preset"] != "classic":
        return None
    old = {name.removeprefix("recipe/buffer/"): x for name, x in snapshot.tensors.items()}
    steps = {VECTOR: old["steps/numbers"], "reward": old["steps/reward"]}
    steps["action"] = old["steps/choice"].astype(np.float32)
    if size := owner.actions.mask_size:
        steps[MASK] = np.ones((len(steps["action"]), size), bool)
    return pack({"steps": steps, "lengths": old["each/length"]})
