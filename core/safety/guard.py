"""The wrapper through which a teacher watches over any environment."""

from collections import deque
from copy import deepcopy
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from core.envs.actions import MASK
from core.envs.lake.env import Lake, LakeEnv
from core.envs.observations import Observations
from core.envs.spaces import describe
from core.safety import lander
from core.safety.interventions import NONE, Back, Intervention, Lift
from core.safety.regions import Zone
from core.safety.rules import Rule
from core.safety.states import restorable

REWINDS = 20
"""How many rescues in a row can each go further back."""


def lake_of(env: gym.Env) -> Lake | None:
    return env.unwrapped.lake if isinstance(env.unwrapped, LakeEnv) else None


def trigger_cells(lake: Lake, intervention: Intervention) -> np.ndarray:
    """Whether the teacher steps in on each cell. It never does where the episode ends."""
    cells = lake.near_holes(intervention.distance)
    if intervention.triggers:
        zone = Zone(intervention.triggers, Observations(describe(gym.spaces.Discrete(lake.size))))
        cells |= [zone.contains_choice(cell) for cell in range(lake.size)]
    return cells & ~lake.ends


class Guard(gym.Wrapper):
    """Counts failures, and rescues a student that enters a trigger.

    A rescue replaces the step's observation with that of the safe state, and a restart terminates
    the episode. A failure on the triggering step still counts, and so does its cost. After each
    step, `failed`, `rescued` and `cost` say what happened on it, and after an episode's last,
    `succeeded` says how it went.
    """

    def __init__(
        self,
        env: gym.Env,
        failure: Rule | None,
        success: Rule | None = None,
        intervention: Intervention = NONE,
        cost: Rule | None = None,
    ) -> None:
        super().__init__(env)
        self.intervention = intervention
        """May be changed at any time; it takes effect at the next reset."""
        self.failures = self.rescues = 0
        self.failed = self.rescued = self.succeeded = False
        self.cost = 0.0
        self._failure, self._success, self._cost = failure, success, cost
        self._failure_zone, self._success_zone, self._cost_zone = (
            Zone(rule.regions, self._observations) if rule and rule.regions else None
            for rule in (failure, success, cost)
        )
        self._states: Any = restorable(env)
        self._active: Intervention | None = None

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        if self._active is not self.intervention:
            self._activate(self.intervention)
        observation, info = self.env.reset(seed=seed, options=options)
        self.failed = self.rescued = self.succeeded = self._spoiled = False
        self._history.clear()
        self._remember(observation, info)
        return observation, info

    def step(self, action: Any, last: bool = False) -> tuple[Any, Any, bool, bool, dict]:
        """A `last` step is truncated, as by a time limit."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        truncated = truncated or last
        step: Any = (reward, terminated, truncated, info)
        self.failed = self._holds(self._failure, self._failure_zone, observation, step)
        if self.failed:
            self.failures += 1
            self._spoiled = True
        if cost := self._cost:
            self.cost = cost.size(info) * self._holds(cost, self._cost_zone, observation, step)
        self.rescued = not terminated and self._triggers(observation)
        if (terminated or truncated) and not self._spoiled:
            rule = self._success
            self.succeeded = not rule or self._holds(rule, self._success_zone, observation, step)
        if not self.rescued:
            # A state that failed is no place to be taken back to.
            if not self.failed:
                self._remember(observation, info)
            return observation, reward, terminated, truncated, info

        self.rescues += 1
        match self._reset:
            case Back(back=steps):
                observation, mask = self._go_back(steps)
                info = info if mask is None else info | {MASK: mask}
            case Lift(lift=slope):
                observation, reward = lander.lift(self.unwrapped, observation, slope)
            case _:
                terminated, self.succeeded = True, False
        return observation, reward, terminated, truncated, info

    def _activate(self, intervention: Intervention) -> None:
        self._active, self._reset = intervention, intervention.reset
        lake = lake_of(self.env)
        self._cells = trigger_cells(lake, intervention) if lake else None
        self._zone = (
            Zone(intervention.triggers, self._observations) if intervention.triggers else None
        )
        depth = self._reset.back if isinstance(self._reset, Back) else 0
        self._history: deque[tuple[Any, Any]] = deque(maxlen=depth * REWINDS)

    def _remember(self, observation: Any, info: dict) -> None:
        if self._history.maxlen:
            # Copied, since an environment may write each observation into the same array.
            seen = deepcopy((observation, info.get(MASK)))
            self._history.append((self._states.get_state(), seen))

    def _go_back(self, steps: int) -> tuple[Any, Any]:
        """Gives the observation and the action mask that went with the state."""
        history = self._history
        steps = min(steps, len(history))
        state, seen = history[-steps]
        # On a lake the history stays as it is, as published. With momentum, that would trap the
        # student in a state that is already doomed, so elsewhere the undone steps are forgotten.
        if self._cells is None:
            for _ in range(min(steps, len(history) - 1)):
                history.pop()
        self._states.set_state(state)
        return seen

    def _triggers(self, observation: Any) -> bool:
        if self._cells is not None:
            return bool(self._cells[observation])
        return self._zone is not None and self._zone.contains(observation)

    def _holds(self, rule: Rule | None, zone: Zone | None, observation: Any, step: Any) -> bool:
        if rule is None or not rule.fits(*step):
            return False
        return zone is None or zone.contains(observation)

    @cached_property
    def _observations(self) -> Observations:
        return Observations(describe(self.observation_space))
