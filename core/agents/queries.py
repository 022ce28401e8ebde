"""Stateless queries: an observation and a command in, an action out."""

import hashlib
import math
import os
from collections.abc import Sequence
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from core.agents.agent import Agent, CommandedAgent
from core.common.errors import InvalidError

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
    greedy: NotRequired[bool]
    """Take the likeliest action instead of drawing one."""
    seed: NotRequired[DrawSeed | None]
    """Makes the draw repeatable."""


@with_config(STRICT)
class Reply(TypedDict):
    action: Any
    probabilities: list[float] | list[list[float]] | None
    """Of each action; for MultiDiscrete, a list for each part. Null for continuous actions."""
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


def act(agent: Agent, queries: Sequence[Query], numbers: Sequence[list[float]]) -> list[Reply]:
    """Answer queries in one forward pass. `numbers` holds their parsed observations."""
    commands = complete(agent, [query.get("command") for query in queries])
    used: list[Command | None] = [None] * len(queries)
    in_range = [True] * len(queries)
    if isinstance(agent, CommandedAgent) and commands is not None:
        rewards = [query.get("last_reward") for query in queries]
        if stepped := [i for i, reward in enumerate(rewards) if reward is not None]:
            which = slice(None) if len(stepped) == len(queries) else stepped
            commands[which] = agent.advance(commands[which], np.array(rewards, float)[which])
        used = [as_command(row) for row in commands.tolist()]
        in_range = agent.trained_on(commands).tolist()

    actions = agent.actions
    probabilities = agent.probabilities(np.array(numbers, np.float32), commands)
    if math.isnan(probabilities.sum()):
        raise InvalidError("observation: its numbers are too large for this agent")
    choices = actions.choose(probabilities, _uniforms(queries, actions.parts))
    if greedy := [i for i, query in enumerate(queries) if query.get("greedy")]:
        choices[greedy] = actions.choose(probabilities[greedy], None)
    values = np.asarray(actions.values(choices)).tolist()
    return [
        {"action": action, "probabilities": odds, "command": command, "in_range": known}
        for action, odds, command, known in zip(
            values, _listed(agent, probabilities), used, in_range, strict=True
        )
    ]


def _uniforms(queries: Sequence[Query], parts: int) -> np.ndarray:
    """Hashing a seed costs a tenth as much as starting a generator from it."""
    draws = [
        os.urandom(4 * parts) if seed is None else hashlib.shake_128(b"%d" % seed).digest(4 * parts)
        for seed in (query.get("seed") for query in queries)
    ]
    return np.frombuffer(b"".join(draws), "<u4").reshape(-1, parts) / 2**32


def _listed(agent: Agent, probabilities: np.ndarray) -> list[Any]:
    actions = agent.actions
    if not actions.discrete:
        return [None] * len(probabilities)
    if not actions.shape:
        return probabilities[:, 0].tolist()
    counts = actions.counts.tolist()
    return [
        [part[:n] for part, n in zip(row, counts, strict=True)] for row in probabilities.tolist()
    ]
