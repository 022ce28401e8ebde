"""Episodes that a client asks to see: as figures, or as an animation."""

import io
from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from core.agents.agent import Agent, CommandedAgent
from core.common.errors import InvalidError
from core.data.collector import Collector, Start
from core.data.evaluation import Episode, Evaluation
from core.data.simulators import Setup, Simulators, blaming_the_environment

LANES = 16
"""Always as many, so that an episode is rounded alike in any company, and in its video."""
MOST_FRAMES = 300
FRAME_SIDE = 400


def rollouts(
    agent: Agent,
    command: list[float] | None,
    seeds: range,
    greedy: bool,
    make: Callable[[], gym.Env] | None = None,
) -> list[Episode]:
    """One episode for each seed."""
    setup = Setup(agent.task, agent.observations, agent.actions)
    advance = agent.advance if isinstance(agent, CommandedAgent) else None
    with closing(Collector(setup, LANES, advance=advance)) as collector:
        collector.simulators = Simulators(setup, make)
        evaluation = Evaluation(collector)
        evaluation.plan([Start(seed, command or (), greedy) for seed in seeds])
        while not evaluation.done:
            evaluation.step(agent.policy)
    return evaluation.episodes[0]


class _Camera(gym.Wrapper):
    """Keeps every `stride`-th frame, and thins them out as a long episode goes on."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.frames: list[Image.Image] = []
        self.fps = env.metadata.get("render_fps") or 30
        self.stride = max(1, round(self.fps / 25))
        self.steps = 0

    def shoot(self) -> None:
        frame = Image.fromarray(np.asarray(self.env.render()))
        self.frames.append(frame.reduce(-(-max(frame.size) // FRAME_SIDE)))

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
    agent: Agent, command: list[float] | None, seed: int, greedy: bool
) -> tuple[bytes, Episode]:
    """One episode as a GIF, with its figures."""
    with agent.task.make() as env:
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise InvalidError(
                f"{agent.task.env} cannot be filmed: it has no rgb_array render mode"
            )
    camera = _Camera(agent.task.make(render=True))
    [played] = rollouts(agent, command, range(seed, seed + 1), greedy, lambda: camera)
    first, *rest = (frame.quantize(64, Image.Quantize.FASTOCTREE) for frame in camera.frames)
    durations = [max(20, round(1000 * camera.stride / camera.fps))] * len(rest) + [1000]
    gif = io.BytesIO()
    first.save(
        gif, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
    )
    return gif.getvalue(), played
