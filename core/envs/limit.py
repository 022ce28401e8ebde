"""The wrapper around every environment that Reins makes."""

from typing import Any

import gymnasium as gym


class Pulse:
    """Moves whenever this process makes progress, which tells a slow simulator from a hung one."""

    beats = 0


pulse = Pulse()


class StepLimit(gym.wrappers.TimeLimit):
    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        pulse.beats += 1
        return super().step(action)
