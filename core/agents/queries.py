"""Stateless queries: an observation and a command in, an action out."""

import hashlib
import os
from collections.abc import Sequence
from typing import Annotated, Any, NotRequired

import numpy as np
import torch
from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from core.agents.agent import Agent, CommandedAgent
from core.common.errors import InvalidError
from core.data.collector import COMMAND, noise_from
from core.envs.actions import MASK, Actions
from core.nn.network import tensors
from core.nn.policy import Distribution

# Typed dicts, not models: a batch validates thousands of these, and never in Python.
STRICT = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

Return = Annotated[float, Field(ge=-1e9, le=1e9)]
Horizon = Annotated[float, Field(ge=1, le=1e9)]
DrawSeed = Annotated[int, Field(ge=0, lt=2**63)]


@with_config(STRICT)
class Command(TypedDict, total=False):
    desired_return: Return | None
    """The return to earn. By default, the agent's best."""
    desired_horizon: Horizon | None
    """The steps to earn it in. By default, as many as suit the return."""


@with_config(STRICT)
class Query(TypedDict):
    observation: Any
    """Discrete is an integer, Box a list in its shape, Tuple a list and Dict an object."""
    command: NotRequired[Command | None]
    """For UDRL agents. Send back the last reply's, with `last_reward`."""
    last_reward: NotRequired[Return | None]
    """The reward of the step just taken. The command is moved on by that step."""
    action_mask: NotRequired[list[bool] | None]
    """0 or 1 for each choice, with several parts end to end. A masked action is never returned."""
    greedy: NotRequired[bool | None]
    """Take the likeliest action instead of drawing one. By default, as the agent was measured."""
    seed: NotRequired[DrawSeed | None]
    """Makes the draw repeatable."""


@with_config(STRICT)
class Reply(TypedDict):
    action: Any
    probabilities: list[float] | list[list[float]] | None
    """Of each action; with several discrete parts, a list for each. Null for a Box."""
    command: Command | None
    """The command that was used."""
    in_range: bool
    """False if the command is outside those that the agent was trained on."""


def complete(agent: Agent, given: Sequence[Command | None]) -> np.ndarray | None:
    """Commands as rows with their gaps filled, or None for an agent that takes none."""
    if not isinstance(agent, CommandedAgent):
        if any(value is not None for command in given for value in (command or {}).values()):
            raise InvalidError(f"command: a {agent.algorithm} agent takes none; leave it out")
        return None
    rows = [
        (c.get("desired_return"), c.get("desired_horizon")) if c else (None, None) for c in given
    ]
    commands = np.array(rows, float)  # None becomes NaN
    return agent.complete(commands) if any(None in row for row in rows) else commands


def as_command(row: Sequence[float]) -> Command:
    return {"desired_return": row[0], "desired_horizon": int(row[1]) if row[1] % 1 == 0 else row[1]}


def act(agent: Agent, queries: Sequence[Query], batched: bool = False) -> list[Reply]:
    """Answer queries in one forward pass."""
    actions, parse = agent.actions, agent.observations.parse
    places = [f"items.{i}." for i in range(len(queries))] if batched else [""]
    inputs = agent.observations.stack(
        [parse(q["observation"], f"{at}observation") for q, at in zip(queries, places, strict=True)]
    )
    if any(query.get("action_mask") is not None for query in queries):
        inputs[MASK] = np.array(
            [_mask(actions, *each) for each in zip(queries, places, strict=True)]
        )

    commands = complete(agent, [query.get("command") for query in queries])
    used: list[Command | None] = [None] * len(queries)
    in_range = [True] * len(queries)
    if isinstance(agent, CommandedAgent) and commands is not None:
        rewards = [query.get("last_reward") for query in queries]
        if stepped := [i for i, reward in enumerate(rewards) if reward is not None]:
            which = slice(None) if len(stepped) == len(queries) else stepped
            commands[which] = agent.advance(commands[which], np.array(rewards, float)[which])
        inputs[COMMAND], rows = commands.astype(np.float32), commands.tolist()
        used, in_range = [as_command(row) for row in rows], [agent.trained_on(*row) for row in rows]

    greedy = np.array([acts_greedily(agent, query.get("greedy")) for query in queries])
    noise = noise_from(_uniforms(queries, actions.size), actions.parts)
    with torch.inference_mode():
        distribution = agent.policy(tensors(inputs))
        chosen, listed = distribution.choose(noise, greedy), _listed(actions, distribution)
    if not distribution.finite():
        raise InvalidError("observation: its numbers are too large for this agent")
    return [
        {"action": action, "probabilities": odds, "command": command, "in_range": known}
        for action, odds, command, known in zip(
            actions.values(chosen, plain=True),
            listed or [None] * len(queries),
            used,
            in_range,
            strict=True,
        )
    ]


def acts_greedily(agent: Agent, asked: bool | None) -> bool:
    return agent.greedy if asked is None else asked


def _mask(actions: Actions, query: Query, place: str) -> np.ndarray:
    if (given := query.get("action_mask")) is None:
        return np.ones(actions.mask_size, bool)
    try:
        return actions.mask(given)
    except ValueError as error:
        raise InvalidError(f"{place}action_mask: {error}") from None


def _uniforms(queries: Sequence[Query], size: int) -> np.ndarray:
    """Hashing a seed costs a tenth as much as starting a generator from it."""
    draws = [
        os.urandom(4 * size) if seed is None else hashlib.shake_128(b"%d" % seed).digest(4 * size)
        for seed in (query.get("seed") for query in queries)
    ]
    return np.frombuffer(b"".join(draws), "<u4").reshape(-1, size) / 2**32


def _listed(actions: Actions, distribution: Distribution) -> list[Any] | None:
    """Each query's probabilities, for the parts that are choices in the environment too."""
    if not (distribution.discrete and actions.mask_size):
        return None
    rows = distribution.discrete.probabilities.tolist()
    if actions.description["type"] == "Discrete":
        return [part for (part,) in rows]
    counts = (actions.counts * actions.maskable).tolist()
    return [[part[:n] for part, n in zip(row, counts, strict=True) if n] for row in rows]
