"""Stateless queries: an observation and a command in, an action out."""

import hashlib
import math
import os
import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from statistics import NormalDist
from typing import Annotated, Any, NotRequired, TypedDict

import numpy as np
from pydantic import ConfigDict, Field, with_config

from core.agents.agent import COMMAND_FIELDS, Agent, CommandedAgent
from core.common.errors import InvalidError
from core.data.collector import COMMAND
from core.envs.actions import MASK, Actions

# Typed dicts, not models: a batch validates thousands of these, and never in Python.
STRICT = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

NORMAL = NormalDist()

Return = Annotated[float, Field(ge=-1e9, le=1e9)]
Horizon = Annotated[float, Field(ge=1, le=1e9)]
Budget = Annotated[float, Field(ge=-1e18, le=1e18)]
DrawSeed = Annotated[int, Field(ge=0, lt=2**63)]


@with_config(STRICT)
class Command(TypedDict, total=False):
    desired_return: Return | None
    """The return to earn. By default, the agent's best."""
    desired_horizon: Horizon | None
    """The steps to earn it in. By default, as many as suit the return."""
    max_cost: Budget | None
    """The most that the rest of the episode may cost. By default, there is no limit."""


@with_config(STRICT)
class Query(TypedDict):
    observation: Any
    """Discrete is an integer, Box a list in its shape, Tuple a list and Dict an object."""
    command: NotRequired[Command | None]
    """For UDRL agents. Send back the last reply's, with `last_reward`."""
    last_reward: NotRequired[Return | None]
    """The reward of the step just taken. The command is moved on by that step."""
    last_cost: NotRequired[Annotated[float, Field(ge=0, le=1e18)] | None]
    """Its cost, which comes off `max_cost`."""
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
    """False if the command is outside those that the agent was trained on, or the observation
    is not `familiar`."""
    familiar: bool | None
    """For an agent that learned from a log: whether the observation is like any in it."""


def complete(agent: Agent, given: Sequence[Command | None]) -> list[Any] | None:
    """Commands as rows with their gaps filled, or None for an agent that takes none."""
    if not isinstance(agent, CommandedAgent):
        if any(value is not None for command in given for value in (command or {}).values()):
            raise InvalidError(f"command: a {agent.algorithm} agent takes none; leave it out")
        return None
    fields = COMMAND_FIELDS[: agent.command_size]
    if not agent.budgeted and any(c and c.get("max_cost") is not None for c in given):
        raise InvalidError("command.max_cost: this agent was trained with no cost; leave it out")
    rows: list[Any] = [[*map((command or {}).get, fields)] for command in given]
    if any(None in row for row in rows):
        return agent.complete(np.array(rows, float)).tolist()  # None becomes NaN
    return rows


def as_command(row: Sequence[float]) -> Command:
    horizon = int(row[1]) if row[1] % 1 == 0 else row[1]
    command: Command = {"desired_return": row[0], "desired_horizon": horizon}
    if len(row) > 2:
        command["max_cost"] = row[2] if row[2] < math.inf else None
    return command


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
    if isinstance(agent, CommandedAgent) and commands:
        for i, query in enumerate(queries):
            reward, cost = query.get("last_reward"), query.get("last_cost")
            if reward is not None or cost is not None:
                if cost is None and len(commands[i]) > 2 and commands[i][2] < math.inf:
                    raise InvalidError(
                        f"{places[i]}last_cost: the budget cannot run down without it; send it with"
                        " last_reward, as 0 if the step cost nothing"
                    )
                commands[i] = agent.advance(commands[i], reward or 0, cost or 0)
        inputs[COMMAND] = np.array(commands, np.float32)

    answers = agent.answers(inputs)
    rows = [_choose(agent, *each) for each in zip(queries, answers, strict=True)]
    replies: list[Reply] = [
        {
            "action": action,
            "probabilities": _by_part(actions, answer),
            "command": None,
            "in_range": True,
            "familiar": None,
        }
        for action, answer in zip(actions.values(rows, plain=True), answers, strict=True)
    ]
    if isinstance(agent, CommandedAgent) and commands:
        for reply, query, command in zip(replies, queries, commands, strict=True):
            reply["command"], reply["in_range"] = (
                as_command(command),
                _in_range(agent, query, command),
            )
    for reply, familiar in zip(replies, agent.familiar(inputs) or (), strict=False):
        reply["familiar"], reply["in_range"] = familiar, familiar and reply["in_range"]
    return replies


def _in_range(agent: CommandedAgent, query: Query, command: Sequence[float]) -> bool:
    """With no horizon and no step behind it, a command is for a whole episode."""
    given = query.get("command") or {}
    begun = given.get("desired_horizon"), query.get("last_reward"), query.get("last_cost")
    if begun == (None, None, None):
        return agent.seen_to_do(given.get("desired_return"), None, given.get("max_cost"))
    return agent.trained_on(command)


def _choose(agent: Agent, query: Query, answer: list[float]) -> list[float]:
    """As `Distribution` does, but in plain Python, which for one row costs a fraction."""
    actions = agent.actions
    if not math.isfinite(sum(answer)):
        raise InvalidError("observation: its numbers are too large for this agent")
    parts = [answer[i * actions.options : (i + 1) * actions.options] for i in range(actions.parts)]
    means = answer[actions.logits :]
    if acts_greedily(agent, query.get("greedy")):
        return [*(part.index(max(part)) for part in parts), *means]
    uniforms, row = _uniforms(query.get("seed"), actions.size), list[float]()
    for part in parts:
        sums = list(accumulate(part))
        row.append(bisect_right(sums, next(uniforms) * sums[-1]))
    for mean, std in zip(means, agent.stds, strict=True):
        row.append(mean + std * NORMAL.inv_cdf(next(uniforms) or 2**-33))
    return row


def acts_greedily(agent: Agent, asked: bool | None) -> bool:
    return agent.greedy if asked is None else asked


def _mask(actions: Actions, query: Query, place: str) -> np.ndarray:
    if (given := query.get("action_mask")) is None:
        return np.ones(actions.mask_size, bool)
    try:
        return actions.mask(given)
    except ValueError as error:
        raise InvalidError(f"{place}action_mask: {error}") from None


def _uniforms(seed: int | None, size: int) -> Iterator[float]:
    """Hashing a seed costs a tenth as much as starting a generator from it."""
    drawn = (
        os.urandom(4 * size) if seed is None else hashlib.shake_128(b"%d" % seed).digest(4 * size)
    )
    return iter([number / 2**32 for number in struct.unpack(f"<{size}I", drawn)])


def _by_part(actions: Actions, answer: list[float]) -> Any:
    """The probabilities of the parts that are choices in the environment too."""
    if actions.description["type"] == "Discrete":
        return answer
    counts = enumerate((actions.counts * actions.maskable).tolist())
    return [answer[i * actions.options :][:count] for i, count in counts if count] or None
