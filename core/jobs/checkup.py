"""`reins check`: what a job would find out about an environment, in seconds."""

import time
from contextlib import closing
from typing import Any

from core.data.habits import ENDLESS_STEPS
from core.data.probe import Probe
from core.data.simulators import Setup, Simulators
from core.envs.actions import Actions
from core.envs.catalogue import Task
from core.envs.observations import Observations
from core.safety.states import restorable

PLAYING_SECONDS = 5
ENOUGH_STEPS = 2_000
"""Where episodes end sooner. A fault may show only late in one."""


def check_up(env: str, env_kwargs: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Findings by name, and notes. Raises the error that a job would fail with."""
    task = Task.checked(env, env_kwargs)
    sample = task.sample()
    shape = task.shape(sample)
    setup = Setup(task, Observations(shape.observations), Actions(shape.actions))
    probe, habits, started = Probe(setup), setup.habits, time.monotonic()
    with closing(Simulators(setup)) as simulators:
        for _ in probe.play(simulators):
            enough = probe.steps >= (ENOUGH_STEPS if habits.longest else ENDLESS_STEPS)
            if enough or time.monotonic() - started > PLAYING_SECONDS:
                break
    steps, seconds = probe.steps, time.monotonic() - started
    habits.endless = not (task.step_limit or habits.longest) and steps >= ENDLESS_STEPS
    list(probe.run(see_an_end=False))
    findings = {
        "env": task.env,
        "observations": str(sample.observation_space),
        "actions": str(sample.action_space),
        "step limit": task.step_limit or "none registered",
        "longest episode": habits.longest or f"none ended in {steps:,} steps",
        "steps a second": round(steps / seconds),
        "instances": "one to a process" if habits.alone else "side by side",
        "randomness": "global, and kept apart" if habits.global_random else "its own",
        "can go back": "yes" if restorable(sample) else "no; teachers can only restart",
    }
    return findings, [*setup.observations.notes, *habits.warnings]
