"""The environments of one process. All calls to users' code in an episode are made from here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from core.common.errors import EnvError, ReinsError
from core.envs.actions import MASK, Actions
from core.envs.catalogue import Task
from core.envs.observations import Observations
from core.safety.guard import Guard
from core.safety.interventions import NONE, Intervention
from core.safety.rules import Rule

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
    interventions: Sequence[Intervention] = (NONE,)
    episode_limit: int | None = None
    """In place of the environment's own."""
    timeout_reward: float | None = None
    """Added to the last reward of an episode that reaches its limit, which is then a true end."""


@contextmanager
def blaming_the_environment() -> Iterator[None]:
    """Report whatever an environment raises as its own fault."""
    try:
        yield
    except ReinsError:
        raise
    except Exception as error:
        raise EnvError(f"the environment raised {type(error).__name__}: {error}") from error


class Simulators:
    """A guarded environment for each lane, built when the lane first needs it."""

    def __init__(self, setup: Setup, make: Callable[[], gym.Env] | None = None) -> None:
        self.setup = setup
        self._make = make or (lambda: setup.task.make(setup.episode_limit))
        self._key = setup.failure and setup.failure.info
        self._guards: dict[int, Guard] = {}
        self._maskers: dict[int, Callable | None] = {}

    def reset(self, lane: int, start: tuple[int, int]) -> tuple[list, np.ndarray | None]:
        """From a seed and the index of an intervention. Gives the observation and the mask."""
        setup, (seed, intervention) = self.setup, start
        if lane not in self._guards:
            guard = self._guards[lane] = Guard(self._make(), setup.failure, setup.success)
            has_masks = guard.has_wrapper_attr("action_masks")
            self._maskers[lane] = guard.get_wrapper_attr("action_masks") if has_masks else None
        self._guards[lane].intervention = setup.interventions[intervention]
        observation, info = self._guards[lane].reset(seed=seed)
        return setup.observations.read(observation), self._mask(lane, info)

    def step(self, lane: int, action: Any) -> tuple[list, np.ndarray | None, Any, tuple]:
        """Also gives the reward and the FLAGS."""
        guard = self._guards[lane]
        observation, reward, terminated, truncated, info = guard.step(action)
        ended = terminated or truncated
        flags = terminated, ended, guard.failed, guard.rescued, guard.succeeded, self._key in info
        mask = None if ended else self._mask(lane, info)
        return self.setup.observations.read(observation), mask, reward, flags

    def _mask(self, lane: int, info: dict[str, Any]) -> np.ndarray | None:
        masker = self._maskers[lane]
        given = masker() if callable(masker) else info.get(MASK)
        if given is None or not self.setup.actions.mask_size:
            return None
        try:
            return self.setup.actions.mask(given)
        except ValueError as error:
            raise EnvError(f"the environment's action mask cannot be used: {error}") from None

    def run(self, method: str, lanes: Sequence[int], arguments: Sequence[Any]) -> list[Any]:
        """Call `reset` or `step` for each of these lanes."""
        with blaming_the_environment():
            return list(map(getattr(self, method), lanes, arguments))

    def close(self) -> None:
        with blaming_the_environment():
            while self._guards:
                self._guards.popitem()[1].close()
