"""The fast preset with one mechanism taken out, on tasks that take seconds."""

from contextlib import ExitStack
from typing import Any, NamedTuple
from unittest.mock import patch

from torch.nn.functional import silu

from benchmarks.suite import ours
from benchmarks.suite.tasks import Json, Task


def commanded(env: str, steps: int, *returns: float) -> Task:
    return Task(env, steps, 5, commands=tuple((desired, None) for desired in returns))


SHORT = {
    "Acrobot": Task("Acrobot-v1", 50_000, 30),
    "HalfCheetah": Task("HalfCheetah-v5", 150_000, 5),
    "Hopper": Task("Hopper-v5", 150_000, 5),
    "LunarLander": Task("LunarLander-v3", 100_000, 30),
    "LunarLanderContinuous": Task("LunarLanderContinuous-v3", 300_000, 30),
    "MountainCar": Task("MountainCar-v0", 100_000, 30),
    "MountainCarContinuous": Task("MountainCarContinuous-v0", 100_000, 5),
    "Pendulum": Task("Pendulum-v1", 50_000, 30),
    "Shop": Task("ShopOfAmounts-v0", 200_000),
    "Taxi": Task("Taxi-v4", 100_000, 30),
    "CartPole's miss": commanded("CartPole-v1", 100_000, 100, 200, 300, 400),
    "LunarLander's miss": commanded("LunarLander-v3", 1_000_000, *range(0, 251, 50)),
    "Pendulum's miss": commanded("Pendulum-v1", 150_000, -700, -550, -400),
    "Shop's miss": commanded("Shop-v0", 150_000, -25_000, -20_000, -15_000),
}
"""One with commands is scored by an episode's mean miss of them, and the others by the return."""
MISSES = [name for name, task in SHORT.items() if task.commands]
CONTROL = ["Acrobot", "LunarLander", "LunarLanderContinuous"]


class Ablation(NamedTuple):
    tasks: list[str]
    patches: dict[str, Any]
    """By their names under `core`."""


ABLATIONS = {
    "Scouts": Ablation(["MountainCar", "MountainCarContinuous"], {"udrl.fast.SCOUT_UNTIL": 0}),
    "Curiosity": Ablation(["MountainCar", "Taxi"], {"udrl.fast.Fast._curiosity": lambda *_: 0}),
    "A window of rounds": Ablation(
        ["HalfCheetah", "Shop", *CONTROL], {"udrl.fitting.WINDOW_ROUNDS": 1}
    ),
    "Means kept in bounds": Ablation(
        ["HalfCheetah", "Shop"], {"udrl.lessons.within_bounds": lambda means, _: means}
    ),
    "Noise that adapts": Ablation(["HalfCheetah", "Shop"], {"udrl.earning.STD_SPEED": 0}),
    "The critic's layer norm": Ablation(
        ["Pendulum", "Shop", *CONTROL], {"udrl.critic.activation": silu}
    ),
    "Rare events at full size": Ablation(
        ["Hopper", "Shop"], {"udrl.lessons.CALMING": 0, "udrl.lessons.LARGEST_ADVANTAGE": 3}
    ),
    "Rounds of relief": Ablation(
        MISSES, {"udrl.practice.RELIEF_EVERY": 10**9, "udrl.practice.WARM_UP": 0}
    ),
    "More noise under slack": Ablation(
        MISSES, {"udrl.practice.FIRST_STD": 1e-9, "udrl.obedience.SMOOTHING": 0}
    ),
    "No pay for a sudden fall": Ablation(MISSES, {"udrl.obedience.FASTEST": 1e9}),
}


def run(name: str | None, task: str, seed: int) -> Json:
    """With no `name`, the whole preset. A job for return alone practises no lower commands."""
    with ExitStack() as patched:
        for target, value in ABLATIONS[name].patches.items() if name else ():
            patched.enter_context(patch(f"core.{target}", value))
        if task not in MISSES:
            return ours.run(SHORT[task], seed, checks=False, obedience_share=0)
        found = ours.run(SHORT[task], seed, checks=False)
    misses = [command["miss"] for command in found["commands"]]
    return {"score": round(sum(misses) / len(misses), 1), "best": found["score"]}
