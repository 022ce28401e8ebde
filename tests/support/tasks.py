"""Small tasks with known best returns, one for each kind of action and of observation."""

import time

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Quiz(gym.Env):
    """Twenty questions, each a number from −1 to 1. A right answer earns 1."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)

    def shown(self):
        return np.float32([self.question])

    def mark(self, action):
        return float(action == (self.question > 0))

    def ask(self):
        self.question = self.np_random.uniform(-1, 1)
        return self.shown()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.asked = 0
        return self.ask(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward, self.asked = self.mark(action), self.asked + 1
        return self.ask(), reward, False, self.asked == 20, {}


class Pour(Quiz):
    """Pour 25 ± 20 out of 100. Ten too much or too little earns nothing."""

    action_space = spaces.Box(0, 100, (1,))

    def mark(self, action):
        return max(0.0, 1 - abs(float(action[0]) - 25 - 20 * self.question) / 10)


class Panel(Quiz):
    """A choice, an amount and two switches at once."""

    action_space = spaces.Dict(
        side=spaces.Discrete(2, start=5),
        rest=spaces.Tuple([spaces.Box(0, 50, (1,)), spaces.MultiBinary(2)]),
    )

    def mark(self, action):
        (amount, switches), right = action["rest"], self.question > 0
        answers = [action["side"] - 5, *switches]
        return np.mean(np.equal(answers, right)) - abs(float(amount[0]) - 20) / 50


class Wide(Quiz):
    observation_space = spaces.Box(-np.inf, np.inf, (60, 20))

    def shown(self):
        return np.full((60, 20), self.question, np.float32)


class Picture(Quiz):
    """The question is which half of a picture is lit. The rest of the observation says nothing."""

    observation_space = spaces.Dict(
        camera=spaces.Box(0, 255, (12, 12, 3), np.uint8),
        hint=spaces.Text(9),
        floor=spaces.Discrete(3, start=1),
    )

    def shown(self):
        camera = np.zeros((12, 12, 3), np.uint8)
        camera[slice(0, 6) if self.question > 0 else slice(6, 12)] = 200
        return {"camera": camera, "hint": "look", "floor": 2}


class Shelf(gym.Env):
    """Take two of the four items in stock, each worth its place. Taking any other raises."""

    observation_space, action_space = spaces.MultiBinary(5), spaces.Discrete(5)

    def __init__(self, by_method: bool = False):
        if by_method:
            self.action_masks = lambda: self.stocked > 0

    def report(self):
        info = {} if hasattr(self, "action_masks") else {"action_mask": self.stocked}
        return self.stocked.copy(), info

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stocked = self.np_random.permutation(np.int8([1, 1, 1, 1, 0]))
        return self.report()

    def step(self, action):
        assert self.stocked[action], f"item {action} is masked"
        self.stocked[action] = 0
        observation, info = self.report()
        return observation, float(action), self.stocked.sum() == 2, False, info

    def get_state(self):
        return self.stocked.copy()

    def set_state(self, state):
        self.stocked[:] = state


class Toll(Quiz):
    """The fast lane (1) earns 1 to 3, as the question says, and costs 2. The slow one earns 0.1."""

    def step(self, action):
        return *super().step(action)[:4], {"toll": 2.0 * action, "lane": int(action)}

    def mark(self, action):
        return 2 + self.question if action else 0.1


class Ledge(gym.Env):
    """A step forward earns 1 and one back 0.1, but the sixth forward is over the edge."""

    observation_space, action_space = spaces.Box(0, 6, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return np.float32([0]), {}

    def step(self, action):
        self.place = max(self.place + (1 if action else -1), 0)
        return np.float32([self.place]), 1.0 if action else 0.1, self.place == 6, False, {}

    def get_state(self):
        return self.place

    def set_state(self, state):
        self.place = state


class Year(Quiz):
    """35,040 quarter hours."""

    def step(self, action):
        observation, reward, *_ = super().step(action)
        return observation, reward, False, False, {}


class Solver(Quiz):
    """Computes for some milliseconds at each step."""

    def __init__(self, milliseconds: float = 2):
        self.seconds = milliseconds / 1000

    def mark(self, action):
        until = time.thread_time() + self.seconds
        while time.thread_time() < until:
            pass
        return super().mark(action)


for task in (Quiz, Pour, Panel, Wide, Picture, Shelf, Toll, Solver):
    gym.register(f"{task.__name__}-v0", task)
gym.register("Ledge-v0", Ledge, max_episode_steps=20)
gym.register("Year-v0", Year, max_episode_steps=35_040)
