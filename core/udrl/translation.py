"""An agent that learned from a log, in a simulator whose spaces say more than a table can."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from core.common.errors import InvalidError
from core.envs.actions import Actions
from core.envs.observations import Observations
from core.udrl.agent import UdrlAgent

NEVER = -30.0
"""The logit of an option that the log does not have."""
ROUNDING = 0.3
"""The spread, in options, of the choice that stands for an amount."""


def check_observations(columns: list[dict[str, Any]], theirs: Observations) -> None:
    """`columns` are a dataset's."""
    if theirs.images or theirs.size != len(columns):
        raise InvalidError(
            f"the log's observations are {len(columns)} numbers, and the environment's are"
            f" {'images' if theirs.images else theirs.size}"
        )
    for place, start, count in zip(theirs.discrete, theirs.starts, theirs.counts, strict=True):
        column = columns[place]
        if not (column["whole"] and start <= column["low"] <= column["high"] < start + count):
            raise InvalidError(
                f"the environment's observation {place} is a whole number from {start} to"
                f" {start + count - 1}, and the log's '{column['name']}' is not"
            )


def output_map(ours: Actions, theirs: Actions) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases that turn outputs for a log's actions into an environment's."""
    if ours.size != theirs.size:
        raise InvalidError(
            f"the log's actions are {ours.size} numbers, and the environment's are {theirs.size}"
        )
    weights, biases = np.zeros((ours.width, theirs.width)), np.full(theirs.width, NEVER)
    labels = {leaf.columns.start: leaf.labels for leaf in ours.leaves if leaf.labels}
    for own, other in zip(ours.places, theirs.places, strict=True):
        if own < ours.parts:
            values = labels.get(own, ours.levels[own, : ours.counts[own]].tolist())
            places = [_option(theirs, other, value) for value in values]
            weights[own * ours.options + np.arange(len(places)), places], biases[places] = 1, 0
            continue
        row, amount = ours.logits + own - ours.parts, own - ours.parts
        centre, scale = ours.centre[amount], ours.scale[amount]
        if other >= theirs.parts:
            place, amount = theirs.logits + other - theirs.parts, other - theirs.parts
            unit = theirs.scale[amount] or 1
            weights[row, place], biases[place] = (
                scale / unit,
                (centre - theirs.centre[amount]) / unit,
            )
        else:  # a Gaussian's log-density at each level, less what all options share
            levels = theirs.levels[other, : theirs.counts[other]]
            gaps = (levels - centre) / (spread := ROUNDING * (np.ptp(levels[:2]) or 1))
            options = other * theirs.options + np.arange(len(levels))
            weights[row, options], biases[options] = gaps * scale / spread, -(gaps**2) / 2
    return weights, biases


def _option(actions: Actions, part: int, value: Any) -> int:
    if part >= actions.parts:
        raise InvalidError(
            "the log's action is a choice where the environment's is an amount; upload the log"
            " again with its column among `amounts`"
        )
    levels = actions.levels[part, : actions.counts[part]].tolist()
    if value not in levels:
        raise InvalidError(
            f"the log has the action {value!r}, and the environment takes the numbers from"
            f" {levels[0]:g} to {levels[-1]:g}"
        )
    return part * actions.options + levels.index(value)


@torch.no_grad()
def translated(agent: UdrlAgent, actions: Actions) -> UdrlAgent:
    """The same function with these actions: only its last layer changes."""
    ours, state = agent.actions, agent.policy.state_dict()
    weights, biases = map(torch.from_numpy, output_map(ours, actions))
    last = f"layers.{len(agent.facts['hidden_sizes'])}"
    state[f"{last}.weight"] = state[f"{last}.weight"].double() @ weights
    state[f"{last}.bias"] = state[f"{last}.bias"].double() @ weights + biases
    stretch = weights[ours.logits :, actions.logits :]
    state["log_std"] = (state["log_std"].double().exp() @ stretch).clamp(min=1e-6).log()
    policy = UdrlAgent.new_policy(agent.observations, actions, agent.facts)
    policy.load_state_dict(state)
    return replace(agent, actions=actions, policy=policy)
