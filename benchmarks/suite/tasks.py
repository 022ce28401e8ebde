"""The suite's tasks, and how any learner is scored on them."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import flappy_bird_gymnasium  # noqa: F401
import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
from minatar.gym import register_envs

from examples.shop.shop import LARGEST_ORDER, Shop


class ShopOfAmounts(Shop):
    def __init__(self):
        super().__init__()
        self.action_space = gym.spaces.Box(0, LARGEST_ORDER, (1,))


gym.register("ShopOfAmounts-v0", ShopOfAmounts)
register_envs()

Json = dict[str, Any]

CHECKS = (1 / 32, 1 / 16, 1 / 8, 3 / 16, 1 / 4, 3 / 8, 1 / 2, 5 / 8, 3 / 4, 7 / 8)
"""The shares of its steps at which a learner is scored on the way."""
CHECK_EPISODES = 8


@dataclass(frozen=True)
class Task:
    env: str
    steps: int
    episodes: int = 100
    """Behind a final score."""
    kwargs: Json = field(default_factory=dict)
    commands: tuple[tuple[float, float | None], ...] = ()
    """Returns and horizons to try on Reins's agent."""


LANDER_COMMANDS = (*((d, None) for d in range(0, 251, 50)), (250, 200), (250, 300), (250, 400))
TUNED = {
    "LunarLander": Task("LunarLander-v3", 1_000_000, commands=LANDER_COMMANDS),
    "CartPole": Task("CartPole-v1", 100_000, 30),
    "Acrobot": Task("Acrobot-v1", 100_000),
    "Pendulum": Task("Pendulum-v1", 200_000),
    "Taxi": Task("Taxi-v4", 300_000),
    "MountainCarContinuous": Task("MountainCarContinuous-v0", 200_000, 30),
    "Hopper": Task("Hopper-v5", 500_000, 20),
    "HalfCheetah": Task("HalfCheetah-v5", 500_000, 20),
    "BipedalWalker": Task("BipedalWalker-v3", 500_000, 20),
    "DoorKey": Task("MiniGrid-DoorKey-5x5-v0", 100_000, 30),
}
UNSEEN = {
    "Walker2d": Task("Walker2d-v5", 500_000, 20),
    "Ant": Task("Ant-v5", 500_000, 20),
    "Swimmer": Task("Swimmer-v5", 500_000, 20),
    "LunarLander with wind": Task("LunarLander-v3", 500_000, kwargs={"enable_wind": True}),
    "FlappyBird": Task("FlappyBird-v0", 300_000, 30, {"use_lidar": False, "score_limit": 100}),
    "MinAtar Breakout": Task("MinAtar/Breakout-v1", 500_000),
}
"""For the final measurement alone. Never tune on these."""
TASKS = TUNED | UNSEEN


def first_seed(seed: int, steps: int) -> int:
    """Of the episodes that score a run at so many steps."""
    return (10**7 * seed + steps) % 2**31


def play(envs: list[gym.Env], act: Callable[[list], Any], seed: int) -> float:
    """The mean return of one episode in each."""
    live = {env: env.reset(seed=seed + i)[0] for i, env in enumerate(envs)}
    total = 0.0
    while live:
        for env, action in zip(list(live), act(list(live.values())), strict=True):
            live[env], reward, terminated, truncated, _ = env.step(action)
            total += float(reward)
            if terminated or truncated:
                del live[env]
    return total / len(envs)


def random_score(task: Task, seed: int) -> Json:
    envs = [gym.make(task.env, **task.kwargs) for _ in range(task.episodes)]
    space = envs[0].action_space
    space.seed(seed)
    return {"score": play(envs, lambda seen: [space.sample() for _ in seen], first_seed(seed, 0))}


class Curve:
    """Scores against a clock of CPU seconds, which stands still while they are taken."""

    def __init__(self, task: Task) -> None:
        self.due = [int(share * task.steps) for share in CHECKS]
        self.points: list[list[float]] = []
        self._origin = time.process_time()

    @property
    def seconds(self) -> float:
        return time.process_time() - self._origin

    @contextmanager
    def stopped(self) -> Iterator[None]:
        seconds = self.seconds
        yield
        self._origin = time.process_time() - seconds

    def check(self, steps: int, score: Callable[[int, int], float]) -> None:
        """`score` takes a number of episodes, and the steps that the check was due at."""
        if self.due and steps >= self.due[0]:
            self.add(steps, lambda: score(CHECK_EPISODES, self.due.pop(0)))

    def add(self, steps: int, score: Callable[[], float]) -> None:
        seconds = self.seconds
        with self.stopped():
            self.points.append([steps, round(seconds, 2), float(np.round(score(), 3))])

    def result(self) -> Json:
        _, seconds, score = self.points[-1]
        return {"score": score, "seconds": seconds, "curve": self.points}
