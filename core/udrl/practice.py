"""When the fast preset practises lower commands, and in which lanes."""

import numpy as np

from core.data.simulators import Setup
from core.data.steps import take
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful
from core.udrl.commands import Commands
from core.udrl.fast_policy import LOWER_STD, TOP, FastPolicy
from core.udrl.fitting import OWN
from core.udrl.forecasting import Forecasting
from core.udrl.obedience import Obedience
from core.udrl.presets import FastSettings

WARM_UP = 0.06
"""The share of the practice in which every lane does its best, while the forecast is learned."""
RELIEF_EVERY = 8
"""Each lane does its best in one round of so many. A forecast that is too high would otherwise
never be put to the test."""
FIRST_STD = 0.4
"""The least noise of the second network, at first. With little, it finds no way to earn less."""


class Practice(Stateful):
    KEPT = ("obedience", "forecasting", "lanes", "since", "rounds")

    def __init__(
        self,
        policy: FastPolicy,
        setup: Setup,
        commands: Commands,
        settings: FastSettings,
        rng: np.random.Generator,
    ) -> None:
        self.obedience = Obedience(policy, setup, commands, settings, rng)
        self.forecasting = Forecasting(policy, setup, settings, rng)
        self.lanes = 0
        """So many of the first lanes practise."""
        self.since, self.rounds = 0.0, 0
        """The job's progress when they began, and their rounds so far."""

    def _done(self, progress: float) -> float:
        return max(progress - self.since, 0) / max(1 - self.since, 1e-9)

    def inputs(self, count: int, progress: float) -> Arrays:
        """For so many lanes in all."""
        lanes, done = np.arange(count)[:, None], self._done(progress)
        relieved = ((lanes + self.rounds) % RELIEF_EVERY == 0) | (done < WARM_UP)
        noise = np.full((count, 1), FIRST_STD * (1 - done), np.float32)
        return {TOP: (lanes >= self.lanes) | relieved, LOWER_STD: noise}

    def study(self, steps: Arrays, following: Arrays, progress: float) -> np.ndarray:
        """Of all lanes. Gives the steps in which the agent did its best."""
        lower, best = steps["lower"], ~steps["lower"]
        if self.lanes:
            own = take(steps, lower), take(following, slice(self.lanes))
            best[lower] = self.obedience.study(*own, self._done(progress))
            self.forecasting.study(steps | {OWN: best}, following)
            self.rounds += 1
        return best

    @property
    def learned(self) -> bool:
        return not self.obedience.rows

    def update(self, progress: float) -> float:
        """The forecast's updates have no loss to report, so they go along with the others."""
        while len(self.forecasting.minibatches) >= len(self.obedience.minibatches):
            self.forecasting.update(self._done(progress))
        return self.obedience.update(self._done(progress))
