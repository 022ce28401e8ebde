"""Where a job's time and memory go, measured on the trainer in this process."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import psutil
from gymnasium.envs.box2d import LunarLander

from core.udrl.fast import Fast
from core.udrl.spec import UdrlJob
from core.udrl.trainer import UdrlTrainer


def profile(seed: int) -> dict[str, Any]:
    spent: Counter[str] = Counter()
    inside: set[str] = set()

    def timed(part: str, method: Callable) -> Callable:
        def call(*arguments: Any, **options: Any) -> Any:
            if part in inside:  # a lander's reset takes a step
                return method(*arguments, **options)
            inside.add(part)
            started = time.perf_counter()
            result = method(*arguments, **options)
            spent[part] += time.perf_counter() - started
            inside.remove(part)
            return result

        return call

    spec, _ = UdrlJob(algorithm="udrl", env="LunarLander-v3", seed=seed).prepare()
    trainer, steps, memory = UdrlTrainer(spec), [], []
    with ExitStack() as patches:
        for owner, name, part in [
            (LunarLander, "step", "environment"),
            (LunarLander, "reset", "environment"),
            (Fast, "learn", "learning"),
        ]:
            patches.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        while not trainer.done:
            started = time.perf_counter()
            trainer.step()
            steps.append(time.perf_counter() - started)
            memory.append((trainer.steps, psutil.Process().memory_info().rss / 2**20))
    started = time.perf_counter()
    checkpoint = trainer.save().to_bytes()
    return {
        "checkpoint_seconds": time.perf_counter() - started,
        "checkpoint_mb": len(checkpoint) / 2**20,
        "seconds": sum(steps),
        "longest_step": max(steps),
        "steps": trainer.steps,
        **spent,
        "peak_mb": {n: max(mb for at, mb in memory if at <= n) for n in (10**5, 5 * 10**5, 10**6)},
    }
