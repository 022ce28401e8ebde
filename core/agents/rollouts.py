"""Episodes that a client asks to see: as figures, or as an animation."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from core.agents.agent import Agent, CommandedAgent
from core.common.errors import InvalidError
from core.common.model import fold_keys
from core.data.collector import Collector, Start
from core.data.evaluation import Episode, Evaluation
from core.data.habits import Habits
from core.data.logs.spaced import SpacedSource
from core.data.probe import Probe
from core.data.simulators import Setup, Simulators
from core.data.steps import concatenate
from core.envs.blame import blaming_the_environment
from core.envs.catalogue import Task
from core.envs.observations import VECTOR, Arrays
from core.safety.rules import Rule

LANES = 16
"""Always as many, so that an episode is rounded alike in any company, and in its video."""
MOST_FRAMES = 300
FRAME_SIDE = 400
LOGGED = ("episode", VECTOR, "action", "reward", "cost", "terminated", "ended")

Rules = tuple[Rule | None, Rule | None, Rule | None]


def rollouts(
    agent: Agent,
    command: list[float] | None,
    seeds: range,
    greedy: bool,
    rules: Rules = (None, None, None),
    env_kwargs: dict[str, Any] | None = None,
    *,
    recorded: list[Arrays] | None = None,
) -> list[Episode]:
    """One episode for each seed. `rules` say what a failure is, a success and a cost.

    Their steps are added to `recorded`.
    """
    starts = [Start(seed, command or (), greedy) for seed in seeds]
    return _play(agent, _setup(agent, rules, env_kwargs), starts, recorded=recorded)


def as_log(agent: Agent, recorded: list[Arrays], rules: Rules) -> SpacedSource:
    def batches() -> Iterator[Arrays]:
        steps = concatenate(recorded)
        steps["action"] = agent.actions.numbers(steps["action"])
        steps["truncated"] = steps["ended"] & ~steps["terminated"]
        yield {name: column for name, column in steps.items() if name != "cost" or rules[2]}

    return SpacedSource(
        "rollouts", agent.observations.description, agent.actions.description, batches()
    )


def _setup(agent: Agent, rules: Rules, env_kwargs: dict[str, Any] | None) -> Setup:
    task, habits = agent.task, agent.habits
    if env_kwargs:
        task, habits = (
            Task.checked(task.env, task.kwargs | fold_keys(env_kwargs, task.kwargs)),
            None,
        )
        if not agent.fits(task.shape()):
            raise InvalidError(
                "env_kwargs: they change the observations or the actions; remove them"
            )
    setup = Setup(task, agent.observations, agent.actions, *rules, replace(habits or Habits()))
    if not habits:
        list(Probe(setup).run())
    return setup


def _play(
    agent: Agent,
    setup: Setup,
    starts: list[Start],
    make: Callable[[], gym.Env] | None = None,
    recorded: list[Arrays] | None = None,
) -> list[Episode]:
    commander = agent if isinstance(agent, CommandedAgent) else None
    with closing(Collector(setup, 1 if setup.habits.alone else LANES, 1, commander)) as collector:
        collector.simulators = Simulators(setup, make)
        evaluation = Evaluation(collector)
        evaluation.plan(starts)
        while not evaluation.done:
            steps = evaluation.step(agent.policy)
            if recorded is not None and steps:
                recorded.append({name: steps[name] for name in LOGGED})
    return evaluation.episodes[0]


class _Camera(gym.Wrapper):
    """Keeps every `stride`-th frame, and thins them out as a long episode goes on."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.frames: list[Image.Image] = []
        self.fps = env.metadata.get("render_fps") or 30

    def shoot(self) -> None:
        frame = Image.fromarray(np.asarray(self.env.render()))
        self.frames.append(frame.reduce(-(-max(frame.size) // FRAME_SIDE)))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> Any:
        self.frames, self.steps = [], 0
        self.stride = max(1, round(self.fps / 25))
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        if self.steps % self.stride == 0:
            if len(self.frames) == MOST_FRAMES:
                self.frames, self.stride = self.frames[::2], self.stride * 2
            self.shoot()
        self.steps += 1
        _, _, terminated, truncated, _ = outcome = self.env.step(action)
        if terminated or truncated:
            self.shoot()
        return outcome


@blaming_the_environment()
def video(
    agent: Agent, command: list[float] | None, seed: int, greedy: bool, rules: Rules
) -> tuple[bytes, Episode]:
    """One episode as a GIF, with its figures."""
    if "rgb_array" not in agent.task.sample().metadata.get("render_modes", ()):
        raise InvalidError(f"{agent.task.env} cannot be filmed: it has no rgb_array render mode")
    cameras: list[_Camera] = []

    def make() -> gym.Env:
        cameras.append(_Camera(agent.task.make(render=True)))
        return cameras[0]

    start = Start(seed, command or (), greedy)
    [played], [camera] = _play(agent, _setup(agent, rules, None), [start], make), cameras
    first, *rest = (frame.quantize(64, Image.Quantize.FASTOCTREE) for frame in camera.frames)
    durations = [max(20, round(1000 * camera.stride / camera.fps))] * len(rest) + [1000]
    gif = io.BytesIO()
    first.save(
        gif, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
    )
    return gif.getvalue(), played
