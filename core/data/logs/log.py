"""A stored dataset, as a learner takes it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.common.pulse import pulse
from core.common.snapshot import Snapshot
from core.envs.actions import Actions
from core.envs.observations import Arrays


@dataclass(frozen=True)
class Log:
    id: str
    summary: dict[str, Any]
    parts: Iterable[bytes]

    def load(self) -> tuple[Arrays, np.ndarray]:
        """Its steps, one episode after another, and the episodes' lengths.

        Actions are as a policy has them. An episode's last step has `ended`, and is `final` unless
        the episode was only cut off.
        """
        steps, filled, actions = dict[str, np.ndarray](), 0, Actions(self.summary["action_space"])
        for data in self.parts:
            part = Snapshot.from_bytes(data).tensors
            part["action"] = actions.rows(self._decoded(part["action"]))
            for name, column in part.items():
                if not filled:
                    steps[name] = np.empty((self.summary["steps"], *column.shape[1:]), column.dtype)
                steps[name][filled : filled + len(column)] = column
            filled += len(column)
            pulse.beats += 1
        episodes = steps.pop("episode")
        if (episodes[1:] < episodes[:-1]).any():
            order = episodes.argsort(kind="stable")
            for name in steps:
                steps[name] = steps[name][order]
        lengths = np.bincount(episodes)
        lasts = lengths.cumsum() - 1
        # With no marks, the longest episodes are taken to have met a time limit.
        final = ~steps.pop("truncated")[lasts] if "truncated" in steps else lengths < lengths.max()
        final = steps.pop("terminated")[lasts] if "terminated" in steps else final
        steps["ended"], steps["final"] = np.zeros((2, filled), bool)
        steps["ended"][lasts], steps["final"][lasts] = True, final
        return steps, lengths

    def _decoded(self, numbers: np.ndarray) -> np.ndarray:
        numbers = numbers.copy()
        for place, column in enumerate(self.summary["columns"]["actions"]):
            if codes := column.get("codes"):
                order = np.argsort(codes)
                numbers[:, place] = order[np.searchsorted(codes, numbers[:, place], sorter=order)]
        return numbers
