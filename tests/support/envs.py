"""Environments that the test servers load through REINS_ENV_MODULES."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Literal

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Trouble(gym.Env):
    """Ten steps that each pay the action taken. It can be slow, and it can go wrong.

    It does so at its fifth step, or `at_start`. A process that a test should follow leaves a file.
    """

    observation_space = spaces.Box(0, 10, (1,))
    action_space = spaces.Discrete(2)

    def __init__(
        self,
        delay: float = 0,
        fault: Literal["raise", "nan", "hang", "die", "exit", "crash", "leak"] | None = None,
        at_start: bool = False,
        path: str = "",
    ):
        self.delay, self.fault = delay, fault
        if at_start:
            self.go_wrong()

    def go_wrong(self):
        match self.fault:
            case "raise":
                raise RuntimeError("the valve is stuck")
            case "hang":
                Path(f"hung-{os.getpid()}").touch()
                time.sleep(3600)
            case "die":
                os._exit(1)
            case "exit":
                sys.exit("no licence")
            case "crash":
                os.kill(os.getpid(), signal.SIGSEGV)
            case "leak":
                Path(f"leaked-{subprocess.Popen(['sleep', '600']).pid}").touch()
                self.hoard = b"x" * 400 * 2**20
                time.sleep(3600)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        time.sleep(self.delay)
        if self.steps == 5:
            self.go_wrong()
        reward = np.nan if self.fault == "nan" and self.steps == 5 else float(action)
        return np.float32([self.steps]), reward, self.steps == 10, False, {}


class Nested(gym.Env):
    """Every kind of observation at once, with an action in two parts."""

    def __init__(self):
        pair = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)])
        parts = [
            ("z", spaces.Box(-1, 1, (2, 2))),
            ("pair", pair),
            ("m", spaces.MultiDiscrete([2, 3])),
        ]
        self.observation_space = spaces.Dict(parts)
        self.action_space = spaces.MultiDiscrete([2, 3], start=[0, 5])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action[1] == 6), False, False, {}


gym.register("Trouble-v0", Trouble)
gym.register("Crashing-v0", Trouble, kwargs={"fault": "crash", "at_start": True})
gym.register("Nested-v0", Nested, max_episode_steps=5)
