"""Stable-Baselines3's PPO with the published settings, timed on the same environments."""

import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv

from core.envs.catalogue import Task
from core.safety.guard import Guard
from core.safety.interventions import intervention
from core.safety.rules import default_rules

LAKE_PPO = {
    "n_steps": 128,
    "batch_size": 128,
    "n_epochs": 9,
    "learning_rate": 1e-3,
    "ent_coef": 0.05,
}
LANDER_PPO = {
    "n_steps": 500,
    "batch_size": 750,
    "n_epochs": 32,
    "learning_rate": 5e-3,
    "ent_coef": 1e-3,
}


class Picture(gym.ObservationWrapper):
    """The map as one channel, with the walker marked."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        rows = env.unwrapped.lake.rows
        self.map = np.array([[["SFHG".index(c) / 4 for c in row] for row in rows]], np.float32)
        self.observation_space = gym.spaces.Box(0, 1, self.map.shape)

    def observation(self, cell: int) -> np.ndarray:
        picture = self.map.copy()
        picture.flat[cell] = 1
        return picture


class PublishedNetwork(BaseFeaturesExtractor):
    def __init__(self, space: gym.spaces.Box) -> None:
        super().__init__(space, 32)
        nn, (_, height, width) = torch.nn, space.shape
        self.layers = nn.Sequential(
            *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(64 * (height - 4) * (width - 4), 32), nn.ReLU()),
        )

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.layers(pictures)


def seconds(make: Callable[[], gym.Env], lanes: int, steps: int, **settings: Any) -> float:
    """For exactly `steps`, although PPO only stops after a whole rollout."""
    torch.set_num_threads(1)
    model = PPO("MlpPolicy", DummyVecEnv([make] * lanes), seed=0, device="cpu", **settings)
    began = time.perf_counter()
    model.learn(steps)
    return (time.perf_counter() - began) * steps / model.num_timesteps


def lake_seconds(env: str, steps: int, published_network: bool) -> float:
    if not published_network:
        return seconds(Task(env).make, 4, steps, **LAKE_PPO)
    network = {"features_extractor_class": PublishedNetwork, "net_arch": []}
    return seconds(lambda: Picture(Task(env).make()), 4, steps, policy_kwargs=network, **LAKE_PPO)


def lander_seconds(env: str, steps: int) -> float:
    def make() -> gym.Env:
        return Guard(Task(env).make(500), *default_rules(env), intervention("narrow"))

    return seconds(make, 6, steps, policy_kwargs={"net_arch": [20, 20]}, **LANDER_PPO)
