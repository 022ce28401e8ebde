"""The environments of one process. All calls to users' code in an episode are made from here."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from core.common.errors import EnvError
from core.common.pulse import pulse
from core.data.generators import GlobalGenerators
from core.data.habits import GIVEN_LIMIT, Habits
from core.envs.actions import MASK, Actions
from core.envs.blame import blaming_the_environment
from core.envs.catalogue import Task
from core.envs.observations import Observations
from core.safety.guard import Guard
from core.safety.interventions import NONE, Intervention
from core.safety.rules import Rule

UNCHANGED = nullcontext()
FLAGS = ("terminated", "ended", "failed", "rescued", "succeeded", "reported")
"""Of a step. It is `reported` if its info has the key that the failure rule names."""


@dataclass(frozen=True)
class Setup:
    """How a job's environments are built and judged."""

    task: Task
    observations: Observations
    actions: Actions
    failure: Rule | None = None
    success: Rule | None = None
    cost: Rule | None = None
    habits: Habits = field(default_factory=Habits)
    interventions: Sequence[Intervention] = (NONE,)
    episode_limit: int | None = None
    """In place of the environment's own."""
    timeout_reward: float | None = None
    """Added to the last reward of an episode that reaches its limit, which is then a true end."""

    @property
    def cut(self) -> int | None:
        """The length at which Reins ends an episode that the environment has not ended."""
        if self.episode_limit:
            return None if self.episode_limit == self.task.step_limit else self.episode_limit
        return GIVEN_LIMIT if self.habits.endless else None

    @property
    def unbounded(self) -> bool:
        return not (self.cut or self.task.step_limit)

    @property
    def longest(self) -> int:
        """The most steps in an episode or, where nothing bounds them, the most seen so far."""
        return self.cut or self.task.step_limit or self.habits.longest

    def make(self) -> gym.Env:
        own, wanted = self.task.step_limit, self.episode_limit
        return self.task.make(max(own, wanted) if own and wanted else None)


class Simulator:
    """One guarded environment."""

    def __init__(self, setup: Setup, make: Callable[[], gym.Env], seed: int) -> None:
        self.setup, self._key = setup, setup.failure and setup.failure.info
        self._generators: GlobalGenerators | None = None
        self._info: dict[str, Any] = {}
        with UNCHANGED if setup.task.built_in else GlobalGenerators(seed):
            self.guard = guard = Guard(make(), setup.failure, setup.success, cost=setup.cost)
        has_masks = guard.has_wrapper_attr("action_masks")
        self._masker = guard.get_wrapper_attr("action_masks") if has_masks else None

    def drew(self) -> bool:
        """Whether this episode has drawn from the global generators."""
        return bool(self._generators and self._generators.drawn_from)

    def keys(self) -> list[str]:
        """Those of the last step's info."""
        return list(self._info)

    def reset(self, seed: int, intervention: int = 0) -> tuple[list, np.ndarray | None]:
        """Gives the observation and the mask. `intervention` is an index into the setup's."""
        self.guard.intervention = self.setup.interventions[intervention]
        self._generators = GlobalGenerators(seed) if self.setup.habits.global_random else None
        with self._generators or UNCHANGED:
            observation, info = self.guard.reset(seed=seed)
            return self.setup.observations.read(observation), self._mask(info)

    def step(self, action: Any, last: bool = False) -> tuple[list, Any, Any, float, tuple]:
        """Also gives the reward, the cost and the FLAGS. A `last` step cuts the episode off."""
        guard = self.guard
        with self._generators or UNCHANGED:
            observation, reward, terminated, truncated, info = guard.step(action, last)
            ended, self._info = terminated or truncated, info
            mask = None if ended else self._mask(info)
        flags = terminated, ended, guard.failed, guard.rescued, guard.succeeded, self._key in info
        return self.setup.observations.read(observation), mask, reward, guard.cost, flags

    def _mask(self, info: dict[str, Any]) -> np.ndarray | None:
        given = self._masker() if callable(self._masker) else info.get(MASK)
        if given is None or not self.setup.actions.mask_size:
            return None
        try:
            return self.setup.actions.mask(given)
        except ValueError as error:
            raise EnvError(f"the environment's action mask cannot be used: {error}") from None


class Simulators:
    """A `Simulator` for each lane, built when the lane first needs it."""

    def __init__(self, setup: Setup, make: Callable[[], gym.Env] | None = None) -> None:
        self.setup, self._make = setup, make or setup.make
        self._lanes: dict[int, Simulator] = {}

    def run(self, method: str, lanes: Sequence[int], arguments: Sequence[tuple]) -> list[Any]:
        """Call `reset` or `step` for each of these lanes."""
        replies = []
        with blaming_the_environment(), ExitStack() as afterwards:
            if self.setup.habits.global_random or not self._lanes.keys() >= {*lanes}:
                afterwards.callback(GlobalGenerators().install)
            for lane, given in zip(lanes, arguments, strict=True):
                if lane not in self._lanes:
                    self._lanes[lane] = Simulator(self.setup, self._make, lane)
                    pulse.beats += 1
                replies.append(getattr(self._lanes[lane], method)(*given))
                pulse.beats += 1
        return replies

    def close(self) -> None:
        """Every one, even if some raise."""
        with blaming_the_environment(), ExitStack() as closing:
            for lane in self._lanes:
                closing.callback(self._close, lane)

    def _close(self, lane: int) -> None:
        pulse.beats += 1
        self._lanes.pop(lane).guard.close()
