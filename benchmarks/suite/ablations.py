"""The fast preset with one mechanism taken out, on tasks that take seconds."""

from contextlib import ExitStack
from typing import Any, NamedTuple
from unittest.mock import patch

from torch.nn.functional import silu

from benchmarks.suite import ours
from benchmarks.suite.tasks import Json, Task

SHORT = {
    "Acrobot": Task("Acrobot-v1", 50_000, 30),
    "CliffWalking": Task("CliffWalking-v1", 50_000, 5),
    "HalfCheetah": Task("HalfCheetah-v5", 100_000, 5),
    "Hopper": Task("Hopper-v5", 100_000, 5),
    "LunarLander": Task("LunarLander-v3", 100_000, 20),
    "MountainCar": Task("MountainCar-v0", 100_000, 30),
    "MountainCarContinuous": Task("MountainCarContinuous-v0", 100_000, 5),
    "Pendulum": Task("Pendulum-v1", 50_000, 30),
    "Taxi": Task("Taxi-v4", 100_000, 30),
}


class Ablation(NamedTuple):
    tasks: list[str]
    patches: dict[str, Any]
    """By their names under `core.udrl`."""
    params: Json


ABLATIONS = {
    "Scouts": Ablation(["LunarLander", "MountainCarContinuous"], {"fast.SCOUT_UNTIL": 0}, {}),
    "Curiosity": Ablation(["MountainCar", "Taxi"], {}, {"curiosity": 0}),
    "A window of rounds": Ablation(["LunarLander", "Acrobot"], {"fitting.WINDOW_ROUNDS": 1}, {}),
    "Means kept in bounds": Ablation(
        ["Hopper", "Pendulum"], {"lessons.within_bounds": lambda means, _: means}, {}
    ),
    "The critic's layer norm": Ablation(
        ["LunarLander", "Pendulum"], {"critic.activation": silu}, {}
    ),
}


def run(name: str | None, task: str, seed: int) -> Json:
    """With no `name`, the whole preset. Lower commands are left out, to spare the steps."""
    _, patches, params = ABLATIONS[name] if name else Ablation([], {}, {})
    with ExitStack() as patched:
        for target, value in patches.items():
            patched.enter_context(patch(f"core.udrl.{target}", value))
        return ours.run(SHORT[task], seed, checks=False, obedience_share=0, **params)
