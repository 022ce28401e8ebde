"""Whole episodes, played in lockstep so that one forward pass serves them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import gymnasium as gym
import numpy as np

from core.agent import Agent, CommandedAgent


@dataclass(frozen=True)
class Episodes:
    returns: np.ndarray
    lengths: np.ndarray


def play(
    agent: Agent,
    envs: Sequence[gym.Env],
    seeds: Sequence[int],
    commands: np.ndarray | None = None,
    greedy: bool = False,
) -> Episodes:
    """One episode in each environment. Its seed alone settles its start and its action draws."""
    starts = [env.reset(seed=int(seed))[0] for env, seed in zip(envs, seeds, strict=True)]
    numbers = np.stack([agent.observations.numbers(start) for start in starts])
    dice = [np.random.default_rng([int(seed), 1]) for seed in seeds]
    returns, lengths = np.zeros(len(envs)), np.zeros(len(envs), int)
    live = np.arange(len(envs))
    while len(live):
        uniforms = None if greedy else np.stack([dice[i].random(agent.actions.parts) for i in live])
        choices = agent.actions.choose(agent.probabilities(numbers, commands), uniforms)
        steps = [envs[i].step(a) for i, a in zip(live, agent.actions.values(choices), strict=True)]
        rewards = np.array([step[1] for step in steps], float)
        returns[live] += rewards
        lengths[live] += 1
        going = np.array([not (step[2] or step[3]) for step in steps])
        numbers = np.stack([agent.observations.numbers(step[0]) for step in steps])[going]
        if commands is not None and isinstance(agent, CommandedAgent):
            commands = agent.advance(commands, rewards)[going]
        live = live[going]
    return Episodes(returns, lengths)
