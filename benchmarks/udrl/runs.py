"""What is measured. Each run takes a running service and a seed, and gives plain JSON."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import httpx
import numpy as np

from benchmarks.service import run_job
from benchmarks.udrl.profile import profile

Json = dict[str, Any]
Run = Callable[[httpx.Client, int], Json]

LANDER, LAKE = "LunarLander-v3", "reins/FrozenLake-v0"
TARGETS = {LANDER: 200, "Acrobot-v1": -100, "CartPole-v1": 475}
SCORED = [
    "CartPole-v1",
    "LunarLanderContinuous-v3",
    "Pendulum-v1",
    "Blackjack-v1",
    "CliffWalking-v1",
    "FrozenLake-v1",
    "MountainCar-v0",
]
EPISODES = 100
FIRST_SEED_ONLY = {"classic", "delayed", "profile"}


def roll(client: httpx.Client, agent_id: str, seed: int) -> Json:
    """Fresh episodes in Gymnasium's own environment, with its own step limit and no teacher."""
    body = {"episodes": EPISODES, "seed": 1000 * seed}
    reply = client.post(f"/v1/agents/{agent_id}/rollouts", json=body).raise_for_status().json()
    returns = np.array([episode["return"] for episode in reply["episodes"]])
    return {"mean": round(returns.mean(), 3), "positive": (returns > 0).mean()}


def train(client: httpx.Client, seed: int, env: str, **params: Any) -> Json:
    started = time.perf_counter()
    job = run_job(client, {"algorithm": "udrl", "env": env, "seed": seed, "params": params})
    seconds, result = time.perf_counter() - started, job["result"]
    return {
        "seconds": round(seconds, 2),
        **{name: result[name] for name in ("agent_id", "steps", "training_failures")},
        "warnings": job["warnings"],
        "best": roll(client, result["agent_id"], seed),
    }


def ppo(client: httpx.Client, seed: int, env: str, library: str) -> Json:
    from benchmarks.udrl.peer import time_to_target  # torch takes seconds to import

    return time_to_target(library, env, TARGETS[env], seed)


RUNS: dict[str, Run] = {
    **{f"race/{env}": partial(train, env=env, target_return=t) for env, t in TARGETS.items()},
    **{f"ppo/{env}": partial(ppo, env=env, library="stable_baselines3") for env in TARGETS},
    f"sbx/{LANDER}": partial(ppo, env=LANDER, library="sbx"),
    **{f"score/{env}": partial(train, env=env) for env in SCORED},
    "delayed": partial(train, env=LANDER, delayed_reward=True),
    "teacher/lake": partial(train, env=LAKE, teacher="back:6"),
    "teacher/lander": partial(train, env=LANDER, teacher="narrow-wide", target_return=200),
    "profile": lambda client, seed: profile(seed),
    "classic": partial(train, env=LANDER, preset="classic"),
}
