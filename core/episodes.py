"""Whole episodes, played in lockstep so that one forward pass serves them all."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from core.agents.agent import Agent, CommandedAgent
from core.common.errors import EnvError, ReinsError
from core.common.snapshot import Snapshot
from core.envs.spaces import LARGEST_NUMBER

DRAWS_AHEAD = 48


@dataclass(frozen=True)
class Episodes:
    """Episodes in flat arrays: `each` has a row an episode, and `steps` has them end to end."""

    each: dict[str, np.ndarray]
    steps: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def lengths(self) -> np.ndarray:
        return self.each["length"]

    @cached_property
    def ends(self) -> np.ndarray:
        return self.lengths.cumsum()

    @property
    def starts(self) -> np.ndarray:
        return self.ends - self.lengths

    @property
    def returns(self) -> np.ndarray:
        return np.add.reduceat(self.steps["reward"], self.starts)

    def reached(self) -> np.ndarray:
        """The observation that each recorded step led to."""
        numbers = np.roll(self.steps["numbers"], -1, 0)
        numbers[self.ends - 1] = self.each["final"]
        return numbers

    def take(self, picked: np.ndarray) -> Self:
        lengths = self.lengths[picked]
        rows = np.arange(lengths.sum()) + np.repeat(self.ends[picked] - lengths.cumsum(), lengths)
        return type(self)(
            {name: column[picked] for name, column in self.each.items()},
            {name: column[rows] for name, column in self.steps.items()},
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            {name: np.concatenate([p.each[name] for p in parts]) for name in parts[0].each},
            {name: np.concatenate([p.steps[name] for p in parts]) for name in parts[0].steps},
        )

    def snapshot(self) -> Snapshot:
        return Snapshot.join(each=Snapshot({}, self.each), steps=Snapshot({}, self.steps))

    @classmethod
    def restore(cls, snapshot: Snapshot) -> Self:
        return cls(snapshot.part("each").tensors, snapshot.part("steps").tensors)


class Stretch(NamedTuple):
    """The latest steps of the episodes that are still going, up to `step`."""

    step: int
    episodes: np.ndarray
    rewards: np.ndarray
    first: np.ndarray
    last: np.ndarray


@contextmanager
def blaming_the_environment() -> Iterator[None]:
    """Report whatever an environment raises as its own fault."""
    try:
        yield
    except ReinsError:
        raise
    except Exception as error:
        raise EnvError(f"the environment raised {type(error).__name__}: {error}") from error


def require_finite(values: np.ndarray, what: str) -> np.ndarray:
    if not np.abs(values).max() <= LARGEST_NUMBER:
        culprit = values[~(np.abs(values) <= LARGEST_NUMBER)][0]
        raise EnvError(
            f"the environment returned {culprit} in {what};"
            f" it must give finite numbers within ±{LARGEST_NUMBER:g}"
        )
    return values


def play(
    agent: Agent,
    envs: Sequence[gym.Env],
    seeds: Sequence[int],
    commands: np.ndarray | None = None,
    greedy: bool = False,
    record: bool = False,
    watch: Callable[[gym.Env], Any] | None = None,
    stuck: Callable[[Stretch], np.ndarray] | None = None,
) -> Episodes:
    """One episode in each environment. Its seed alone settles its start and its action draws.

    Gives each episode's `length`, whether it `terminated`, its `final` observation and each step's
    `reward`. With `record`, also each step's observation `numbers`, `command` and `choice`. With
    `watch`, also what it read from the environment after each step, as `watched`. Every so often,
    `stuck` is given the stretch since it was last asked. The episodes that it picks repeat one
    random draw until the next time, and so try actions in long runs at unchanged odds.
    """
    observations, actions = agent.observations, agent.actions
    with blaming_the_environment():
        starts = [env.reset(seed=int(seed))[0] for env, seed in zip(envs, seeds, strict=True)]
        numbers = require_finite(observations.stack(starts), "an observation")
    dice = [np.random.default_rng([int(seed), 1]) for seed in seeds]
    live, playing = np.arange(len(envs)), list(envs)
    terminated, final = np.zeros(len(envs), bool), np.zeros_like(numbers)
    lately, earlier = np.zeros(len(envs)), numbers.copy()
    ticks: list[dict[str, Any]] = []
    for tick in count():
        if tick % DRAWS_AHEAD == 0:
            draws = np.stack([dice[i].random((DRAWS_AHEAD, actions.parts)) for i in live], 1)
            if stuck and tick:
                picked = stuck(Stretch(tick, live, lately[live], earlier[live], numbers))
                draws = np.where(picked[:, None], draws[:1], draws)
                lately[:], earlier[live] = 0, numbers
        uniforms = None if greedy else draws[tick % DRAWS_AHEAD]
        choices = actions.choose(agent.probabilities(numbers, commands), uniforms)
        with blaming_the_environment():
            steps = [env.step(a) for env, a in zip(playing, actions.values(choices), strict=True)]
            seen, earned, ended, cut, _ = zip(*steps, strict=True)
            following = require_finite(observations.stack(seen), "an observation")
            rewards = require_finite(np.array(earned, float).reshape(len(live)), "a reward")
        ticks.append({"episode": live, "reward": rewards})
        if record:
            ticks[-1].update(numbers=numbers, command=commands, choice=choices)
        if watch:
            ticks[-1]["watched"] = [watch(env) for env in playing]
        numbers = following
        lately[live] += rewards
        if commands is not None and isinstance(agent, CommandedAgent):
            commands = agent.advance(commands, rewards)
        if any(ended) or any(cut):
            terminated[live], final[live] = ended, numbers
            going = ~np.logical_or(ended, cut)
            if not going.any():
                break
            live, numbers, draws = live[going], numbers[going], draws[:, going]
            commands = None if commands is None else commands[going]
            playing = [envs[i] for i in live]
    columns = {name: np.concatenate([tick[name] for tick in ticks]) for name in ticks[0]}
    owners = columns.pop("episode")
    order = owners.argsort(kind="stable")
    return Episodes(
        {"length": np.bincount(owners), "terminated": terminated, "final": final},
        {name: column[order] for name, column in columns.items()},
    )
