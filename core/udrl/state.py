"""Where a UDRL job stands, as plain JSON."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from core.episodes import Episodes
from core.jobs.trainer import Row
from core.udrl.calibration import Trials

TOO_FEW_TO_LEARN = 100
"""Steps. A dozen one-step episodes make a poor baseline, but leave the next round random too."""


@dataclass
class State:
    stage: Literal["practise", "fit", "evaluate", "probe", "calibrate", "done"] = "practise"
    ticks: int = 0
    steps: int = 0
    rounds: int = 0
    queue: list[list[float]] = field(default_factory=list)
    """Episodes still to play: desired return, desired horizon, and in practice 1 if top."""
    trials: Trials = field(default_factory=list)
    usual_length: float = 0
    updates_owed: int = 0
    updates_done: int = 0
    row: Row = field(default_factory=dict)
    baseline: list[float] = field(default_factory=list)
    """The returns of the first episodes, whose actions are random."""
    baseline_steps: int = 0
    trained_range: list[list[float]] = field(default_factory=list)
    training_failures: int = 0
    evaluation_failures: int = 0
    evaluation_steps: int = 0
    target_reached: bool = False
    practised_lower: bool = False
    use_champion: bool = False
    bias: float = 0

    def note_round(self, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
        """Begin a metric row. Gives the top command's returns, and the others' misses."""
        returns, top = episodes.returns, episodes.each["at_top"]
        desired = episodes.steps["command"][episodes.starts]
        misses = np.abs(desired[:, 0] - returns)[~top]
        self.practised_lower |= len(misses) > 0
        if self.baseline_steps < TOO_FEW_TO_LEARN:
            self.baseline = self.baseline + returns.tolist()
            self.baseline_steps += int(episodes.ends[-1])
        seen = np.vstack([episodes.steps["command"], *self.trained_range])
        self.trained_range = [seen.min(0).tolist(), seen.max(0).tolist()]
        self.row = {
            "loss": 0.0,
            "desired_return": float(desired[top, 0].mean()),
            "desired_horizon": float(desired[top, 1].mean()),
            "achieved_return": float(returns[top].mean()),
            "achieved_length": float(episodes.lengths[top].mean()),
            "command_miss": float(misses.mean()) if len(misses) else None,
            "rescues": int(episodes.steps["rescued"].sum()),
        }
        return returns[top], misses
