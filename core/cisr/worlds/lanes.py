"""Guarded environments side by side, each in the middle of an episode."""

from collections.abc import Callable
from itertools import chain

import numpy as np

from core.common.errors import EnvError
from core.common.snapshot import Snapshot
from core.envs.spaces import Actions, Observations
from core.episodes import blaming_the_environment, require_finite
from core.safety.guard import Guard
from core.safety.interventions import Intervention


class Lanes:
    """Few simulators can save their state, so an episode is saved as its seed and its actions."""

    def __init__(
        self, make: Callable[[], Guard], count: int, observations: Observations, actions: Actions
    ) -> None:
        with blaming_the_environment():
            self.guards = [make() for _ in range(count)]
        self.observations, self.actions = observations, actions
        self.numbers = np.zeros((count, observations.size), np.float32)
        self.totals = np.zeros(count)
        self.ages = np.zeros(count, int)
        self._seeds: list[int | None] = [None] * count
        self._played: list[list[list[int]]] = [[] for _ in range(count)]

    def protect(self, interventions: list[Intervention]) -> None:
        """Set each lane's intervention, from its next episode on."""
        for guard, intervention in zip(self.guards, interventions, strict=True):
            guard.intervention = intervention

    def reset(self, lane: int, seed: int) -> None:
        with blaming_the_environment():
            self.numbers[lane] = self.observations.numbers(self.guards[lane].reset(seed=seed)[0])
        self._check(self.numbers[lane])
        self._seeds[lane], self._played[lane] = seed, []
        self.totals[lane] = self.ages[lane] = 0

    def retire(self, lane: int) -> None:
        """Leave a lane idle after its episode's end."""
        self._seeds[lane], self._played[lane], self.ages[lane] = None, [], 0

    def step(self, lanes: np.ndarray, choices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rewards, and the flags (terminated, truncated, failed, rescued) as four rows."""
        numbers, rewards, flags = [], [], []
        moves = zip(lanes.tolist(), choices.tolist(), self.actions.values(choices), strict=True)
        with blaming_the_environment():
            for lane, choice, action in moves:
                guard = self.guards[lane]
                observation, reward, terminated, truncated, _ = guard.step(action)
                self._played[lane].append(choice)
                numbers.append(self.observations.numbers(observation))
                rewards.append(reward)
                flags.append((terminated, truncated, guard.failed, guard.rescued))
            self.numbers[lanes] = numbers
            earned = np.array(rewards, float).reshape(len(lanes))
            flag_rows = np.array(flags, bool).T
        self._check(self.numbers)
        require_finite(earned, "a reward")
        self.totals[lanes] += earned
        self.ages[lanes] += 1
        return earned, flag_rows

    def save(self) -> Snapshot:
        played = np.array([*chain.from_iterable(self._played)], np.int16)
        tensors = {"played": played.reshape(-1, self.actions.parts), "ages": self.ages.copy()}
        return Snapshot({"seeds": [*self._seeds]}, tensors)

    def load(self, snapshot: Snapshot) -> None:
        """Play each lane's episode again, under the intervention that `protect` gave it."""
        episodes = np.split(snapshot.tensors["played"], snapshot.tensors["ages"].cumsum()[:-1])
        for lane, (seed, played) in enumerate(zip(snapshot.meta["seeds"], episodes, strict=True)):
            if seed is None:
                continue
            self.reset(lane, seed)
            for choice in played:
                if self.step(np.array([lane]), choice[None])[1][:2].any():
                    # Only an environment with randomness beyond its seed gets here.
                    self.reset(lane, seed)
                    break

    def close(self) -> None:
        for guard in self.guards:
            guard.close()

    def _check(self, numbers: np.ndarray) -> None:
        require_finite(numbers, "an observation")
        space = self.observations.description
        if "n" in space and ((numbers - space["start"]) // space["n"]).any():
            raise EnvError("the environment returned an observation outside its Discrete space")
