"""Environments with the habits of real simulators."""

import os
import random
import time
from collections import OrderedDict
from pathlib import Path
from typing import ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.registration import WrapperSpec

from tests.support.tasks import Quiz


class Shift(Quiz):
    """1,500 questions with no registered limit. An alarm goes off at the 1,400th."""

    def step(self, action):
        observation, reward, *_ = super().step(action)
        return observation, reward, False, self.asked == 1500, {"alarm": self.asked == 1400}


class Forever(Quiz):
    """It never ends, unless it is `strict`: a wrong answer to a clear question then ends it."""

    def __init__(self, strict: bool = False):
        self.strict = strict

    def step(self, action):
        clear = abs(self.question) > 0.5
        observation, reward, *_ = super().step(action)
        return observation, reward, self.strict and clear and not reward, False, {}


class Singleton(Quiz):
    """All instances in a process are windows on one simulator."""

    simulator: ClassVar[dict] = {}

    def __init__(self):
        self.__dict__ = self.simulator


class Unseeded(Quiz):
    def ask(self):
        self.question = np.random.default_rng().uniform(-1, 1)
        return self.shown()


class Careless(Quiz):
    """Draws from the global generators."""

    def ask(self):
        self.question = random.choice([-1, 1]) * np.random.random()
        return self.shown()


class Licensed(Quiz):
    """Prints a banner, is slow to start, and keeps a file for as long as it is open."""

    metadata: ClassVar[dict] = {"render_modes": ["rgb_array"], "render_fps": None}

    def __init__(self, wait: float = 0, render_mode=None):
        os.write(1, b"Solver 9, licensed for one seat\n")
        self.wait, self.seat = wait, Path(f"seat-{os.getpid()}-{id(self)}")
        self.seat.touch()

    def reset(self, **arguments):
        time.sleep(self.wait)
        return super().reset(**arguments)

    def render(self):
        return np.full((8, 8, 3), 10 * self.asked, np.uint8)

    def close(self):
        self.seat.unlink()


class Faulty(Quiz):
    def __init__(self, fault: int = 0):
        self.fault = fault

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return [
            lambda: (observation, {}["price"] if self.asked == 15 else reward, *rest),
            lambda: (observation, reward, False, {}),
            lambda: (observation, np.ones(2), *rest),
            lambda: (observation + 5, reward, *rest),
            lambda: (observation, reward, float(action), *rest),
        ][self.fault]()


class OldReset(Quiz):
    def reset(self):
        return self.ask()


class Tunable(Quiz):
    def __init__(self, rate=10, size=(2, 2), config=None, data="prices.csv"):
        self.settings = rate, size, config, data


class Cellar(gym.Env):
    """Keep it from 2 to 8 degrees for 60 steps. Cooling costs, and every reward is a cost."""

    observation_space = spaces.Dict(
        OrderedDict(temp=spaces.Box(-20, 40, (1,)), clock=spaces.Box(0, 1, (2,)))
    )
    action_space = spaces.Box(0, 1, (1,))

    def __init__(self, outside: float = 25):
        self.outside = outside

    def shown(self):
        return {"temp": np.float32([self.temp]), "clock": np.float32([self.age / 60, 1])}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.temp, self.age = self.np_random.uniform(4, 6), 0
        return self.shown(), {}

    def step(self, action):
        self.temp += (self.outside - self.temp) / 70 - float(action[0])
        self.age += 1
        spoiled = not 2 <= self.temp <= 8
        cost = 2 * float(action[0]) + 200 * spoiled
        return self.shown(), -cost, spoiled, self.age == 60, {"spoiled": spoiled}


for habit in (Shift, Forever, Singleton, Unseeded, Careless, Licensed, OldReset, Tunable, Cellar):
    gym.register(f"{habit.__name__}-v0", habit)
gym.register("Faulty-v0", Faulty, max_episode_steps=20)
gym.register("OnlyVectors-v0", vector_entry_point="nowhere:Vectors")

for wrapper, settings in {
    "MaxAndSkipObservation": {"skip": 4},
    "FrameStackObservation": {"stack_size": 3},
    "TimeAwareObservation": {},
}.items():
    around = (WrapperSpec(wrapper, f"gymnasium.wrappers:{wrapper}", settings),)
    gym.register(f"{wrapper}-v0", CartPoleEnv, max_episode_steps=12, additional_wrappers=around)
