"""What a UDRL job counts while it trains."""

from statistics import fmean

import numpy as np

from core.data.collector import COMMAND, Start
from core.envs.observations import Arrays
from core.jobs.checkpoints import Stateful
from core.jobs.trainer import Row
from core.udrl.agent import has_budget

RECENT = 16
"""The fewest episodes that a row's means are over. A short round may end none of its own."""


class Metrics(Stateful):
    KEPT = (
        *("steps", "failures", "rounds", "progress", "least", "most"),
        *("tops", "ended", "misses", "kept", "losses", "rescues", "all_rescues", "reported"),
    )

    def __init__(self) -> None:
        self.steps = self.failures = self.rounds = 0
        self.progress = 0.0
        """The share of the learning that was done as the round began."""
        self.least, self.most = np.full(2, np.inf), np.full(2, -np.inf)
        """The range of the remaining commands that were met with."""
        self.tops: list[list[float]] = []
        """The latest episodes at the top command: its return and horizon, and theirs."""
        self.ended = self.rescues = self.all_rescues = 0
        self.reported = False
        """Whether any step's info has had the key that the failure rule names."""
        self.misses: list[float] = []
        self.kept: list[bool] = []
        """Whether each of the latest episodes with a budget above 0 kept to it."""
        self.losses: list[float] = []

    def note(self, steps: Arrays, starts: list[Start]) -> None:
        self.steps += len(steps["lane"])
        self.failures += int(np.count_nonzero(steps["failed"]))
        self.rescues += int(np.count_nonzero(steps["rescued"]))
        self.reported = self.reported or bool(np.count_nonzero(steps["reported"]))
        self.least = np.minimum(self.least, steps[COMMAND][:, :2].min(0))
        self.most = np.maximum(self.most, steps[COMMAND][:, :2].max(0))
        for row in steps["ended"].nonzero()[0]:
            start, earned = starts[steps["lane"][row]], float(steps["return"][row])
            command = start.command
            if not start.typical:
                continue
            if has_budget(command):
                self.kept += [bool(steps["spent"][row] <= command[2])] * bool(command[2])
            elif steps["lower"][row]:
                self.misses.append(abs(command[0] - earned))
            else:
                self.tops.append([*command[:2], earned, int(steps["length"][row])])
                self.ended += 1

    @property
    def achieved_return(self) -> float | None:
        return self._means()["achieved_return"]

    @property
    def usual_length(self) -> int | None:
        """The longest of the latest episodes at the top command."""
        return int(max(episode[3] for episode in self.tops[-RECENT:])) if self.tops else None

    def _means(self) -> dict[str, float | None]:
        names = ("desired_return", "desired_horizon", "achieved_return", "achieved_length")
        latest = self.tops[-max(self.ended, RECENT) :]
        return {n: fmean(e[i] for e in latest) if latest else None for i, n in enumerate(names)}

    def end_round(self) -> Row:
        self.rounds += 1
        self.all_rescues += self.rescues
        row = {
            "round": self.rounds,
            "loss": fmean(self.losses),
            **self._means(),
            "command_miss": fmean(self.misses) if self.misses else None,
            "within_budget": fmean(self.kept) if self.kept else None,
            "rescues": self.rescues,
        }
        self.tops, self.misses, self.losses = self.tops[-RECENT:], [], []
        self.kept = self.kept[-4 * RECENT :]
        self.ended = self.rescues = 0
        return row
