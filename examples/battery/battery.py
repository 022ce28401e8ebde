"""Charge a battery as fast as it will go without overheating it."""

from typing import Any

import gymnasium as gym
import numpy as np

MAX_RATE = 3.0  # in full charges an hour
MAX_TEMPERATURE = 50.0
FULL = 0.9


class Battery(gym.Env):
    """One cell, with its heat lumped into one temperature. A step is a minute.

    Observation: the charge, from 0 to 1, and the temperature in °C.
    Action: the current, from 0 to 1 of the charger's most.
    Reward: 100 for each full charge put in, less 0.5 a minute; −50 for overheating.
    Ends: at 90% charge, with `info["charged"]`; or above 50 °C, with `info["overheated"]`.
    """

    def __init__(self, ambient: float = 25.0, cooling: float = 0.06) -> None:
        if not 0 < cooling <= 1:
            raise ValueError("cooling is the share of excess heat lost a minute, from 0 to 1")
        self.ambient, self.cooling = ambient, cooling
        self.observation_space = gym.spaces.Box(np.float32([0, -50]), np.float32([1, 100]))
        self.action_space = gym.spaces.Box(0.0, 1.0, (1,))
        self.charge, self.temperature = 0.0, ambient

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.charge = self.np_random.uniform(0.05, 0.2)
        self.temperature = self.ambient + self.np_random.uniform(0, 10)
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        rate = MAX_RATE * float(action[0])
        # Heat goes as the square of the current, and resistance rises as the cell fills.
        heating = 0.35 * rate**2 * (1 + self.charge)
        self.temperature += heating - self.cooling * (self.temperature - self.ambient)
        self.charge += rate / 60
        overheated = self.temperature > MAX_TEMPERATURE
        charged = self.charge >= FULL and not overheated
        reward = 100 * rate / 60 - 0.5 - 50 * overheated
        info = {"overheated": overheated, "charged": charged}
        return self._observe(), reward, overheated or charged, False, info

    # These two let a teacher take the student back a few steps.
    def get_state(self) -> list[float]:
        return [self.charge, self.temperature]

    def set_state(self, state: list[float]) -> None:
        self.charge, self.temperature = state

    def _observe(self) -> np.ndarray:
        return np.array([self.charge, self.temperature], np.float32)


gym.register("Battery-v0", Battery, max_episode_steps=120)
