"""PPO with RL Zoo's settings: one thread, no rendering, evaluations untimed."""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

EPISODES = 100


def _falling(start: float) -> Callable[[float], float]:
    return lambda remaining: start * remaining


ZOO: dict[str, dict[str, Any]] = {
    "LunarLander-v3": {
        "envs": 16, "budget": 2_000_000, "test_every": 16_384, "normalise": False,
        "ppo": {"n_steps": 1024, "batch_size": 64, "n_epochs": 4, "gamma": 0.999,
                "gae_lambda": 0.98, "ent_coef": 0.01},
    },
    "Acrobot-v1": {
        "envs": 16, "budget": 1_000_000, "test_every": 4_096, "normalise": True,
        "ppo": {"n_steps": 256, "n_epochs": 4, "gamma": 0.99, "gae_lambda": 0.94},
    },
    "CartPole-v1": {
        "envs": 8, "budget": 100_000, "test_every": 1_024, "normalise": False,
        "ppo": {"n_steps": 32, "batch_size": 256, "n_epochs": 20, "gamma": 0.98,
                "gae_lambda": 0.8, "learning_rate": _falling(1e-3), "clip_range": _falling(0.2)},
    },
}  # fmt: skip


def _score(model: Any, envs: list[gym.Env], seed: int, greedy: bool) -> float:
    normaliser = model.get_vec_normalize_env()
    live = {env: env.reset(seed=seed + i)[0] for i, env in enumerate(envs)}
    total = 0.0
    while live:
        # Always as many rows, or JAX would compile again for each count.
        seen = np.resize(list(live.values()), (len(envs), *model.observation_space.shape))
        seen = normaliser.normalize_obs(seen) if normaliser else seen
        for env, action in zip(
            list(live), model.predict(seen, deterministic=greedy)[0], strict=False
        ):
            live[env], reward, terminated, truncated, _ = env.step(int(action))
            total += float(reward)
            if terminated or truncated:
                del live[env]
    return total / len(envs)


class _UntilTarget(BaseCallback):
    """Tests the policy between updates with the clock stopped, greedy and sampled."""

    def __init__(self, env: str, target: float) -> None:
        super().__init__()
        self.envs = [gym.make(env) for _ in range(EPISODES)]
        self.target, self.every = target, ZOO[env]["test_every"]
        self.curve: list[dict[str, float]] = []
        self.reached = False
        self.seconds = 0.0
        self.resumed = time.perf_counter()

    def _on_rollout_start(self) -> None:
        if self.num_timesteps % self.every or not self.num_timesteps:
            return
        self.seconds += time.perf_counter() - self.resumed
        with torch.random.fork_rng():
            score = max(self._test(greedy) for greedy in (True, False))
        self.curve.append({"steps": self.num_timesteps, "seconds": self.seconds, "score": score})
        self.reached = score >= self.target
        self.resumed = time.perf_counter()

    def _test(self, greedy: bool) -> float:
        """The mean of 100 episodes, unless the first few are far short of the target."""
        seed = 10**6 + self.num_timesteps
        glance = _score(self.model, self.envs[:6], seed - 6, greedy)
        if glance < self.target - 0.3 * abs(self.target):
            return glance
        return _score(self.model, self.envs, seed, greedy)

    def _on_step(self) -> bool:
        return not self.reached


def time_to_target(library: str, env: str, target: float, seed: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    zoo = ZOO[env]
    envs: Any = DummyVecEnv([lambda: gym.make(env)] * zoo["envs"])
    model = import_module(library).PPO(
        "MlpPolicy", VecNormalize(envs) if zoo["normalise"] else envs, seed=seed, **zoo["ppo"]
    )
    watch = _UntilTarget(env, target)
    model.learn(zoo["budget"], watch)
    return {**watch.curve[-1], "seed": seed, "reached": watch.reached, "curve": watch.curve}
