"""Episodes that a client asks to see: as figures, or as an animation."""

import io
from contextlib import ExitStack
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from core.agents.agent import Agent
from core.common.errors import InvalidError
from core.episodes import blaming_the_environment, play

LOCKSTEP = 50
MOST_FRAMES = 300
FRAME_SIDE = 400


def _commands(command: np.ndarray | None, count: int) -> np.ndarray | None:
    return None if command is None else np.tile(command, (count, 1))


@blaming_the_environment()
def rollouts(
    agent: Agent, command: np.ndarray | None, seeds: range, greedy: bool
) -> list[tuple[float, int]]:
    """The return and length of one episode for each seed."""
    results: list[tuple[float, int]] = []
    for start in range(0, len(seeds), LOCKSTEP):
        batch = seeds[start : start + LOCKSTEP]
        with ExitStack() as stack:
            envs = [stack.enter_context(agent.make_env()) for _ in batch]
            played = play(agent, envs, batch, _commands(command, len(batch)), greedy)
        results += zip(played.returns.tolist(), played.lengths.tolist(), strict=True)
    return results


class _Camera(gym.Wrapper):
    """Keeps every `stride`-th frame, and thins them out as a long episode goes on."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.frames: list[Image.Image] = []
        self.fps = env.metadata.get("render_fps", 30)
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
        return self.env.step(action)


@blaming_the_environment()
def video(
    agent: Agent, command: np.ndarray | None, seed: int, greedy: bool
) -> tuple[bytes, float, int]:
    """One episode as a GIF, with its return and length."""
    with agent.make_env() as env:
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise InvalidError(
                f"{agent.task.env} cannot be filmed: it has no rgb_array render mode"
            )
    with _Camera(agent.make_env(render=True)) as camera:
        played = play(agent, [camera], [seed], _commands(command, 1), greedy)
        camera.shoot()
    first, *rest = (frame.quantize(64, Image.Quantize.FASTOCTREE) for frame in camera.frames)
    durations = [max(20, round(1000 * camera.stride / camera.fps))] * len(rest) + [1000]
    gif = io.BytesIO()
    first.save(
        gif, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False
    )
    return gif.getvalue(), float(played.returns[0]), int(played.lengths[0])
