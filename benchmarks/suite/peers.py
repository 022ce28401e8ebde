"""PPO from Stable-Baselines3 or SBX: 8 environments of 256 steps, `VecNormalize`, else defaults."""

from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from minigrid.wrappers import ImgObsWrapper
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from benchmarks.suite.tasks import Curve, Json, Task, first_seed, play

LIBRARIES = {"sb3": "stable_baselines3", "sbx": "sbx"}


def flat(task: Task) -> gym.Env:
    env = gym.make(task.env, **task.kwargs)
    env = ImgObsWrapper(env) if task.env.startswith("MiniGrid") else env
    env = gym.wrappers.FlattenObservation(env)
    space = gym.spaces.Box(-np.inf, np.inf, env.observation_space.shape)
    return gym.wrappers.TransformObservation(env, np.float32, space)


def score(model: Any, envs: list[gym.Env], seed: int) -> float:
    """With its likeliest actions or, for choices, drawn ones if those earn more."""
    normaliser = model.get_vec_normalize_env()

    def earned(greedy: bool) -> float:
        def act(seen: list) -> Any:
            # Always as many rows, or JAX would compile again for each count.
            rows = np.resize(seen, (len(envs), len(seen[0])))
            rows = normaliser.normalize_obs(rows) if normaliser else rows
            return model.predict(rows, deterministic=greedy)[0][: len(seen)]

        return play(envs, act, seed)

    continuous = isinstance(model.action_space, gym.spaces.Box)
    with torch.random.fork_rng():
        return max(map(earned, [True] if continuous else [True, False]))


def run(peer: str, task: Task, seed: int) -> Json:
    ppo = import_module(LIBRARIES[peer]).PPO
    torch.set_num_threads(1)
    tests, curve = [flat(task) for _ in range(task.episodes)], Curve(task)
    envs = VecNormalize(DummyVecEnv([lambda: flat(task)] * 8))
    model = ppo("MlpPolicy", envs, n_steps=256, seed=seed)

    def scored(episodes: int, steps: int) -> float:
        return score(model, tests[:episodes], first_seed(seed, steps))

    class Checks(BaseCallback):
        def _on_rollout_start(self) -> None:
            curve.check(self.num_timesteps, scored)

        def _on_step(self) -> bool:
            return True

    model.learn(task.steps, Checks())
    curve.add(model.num_timesteps, lambda: scored(task.episodes, task.steps))
    return curve.result()
