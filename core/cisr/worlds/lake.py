"""On a lake a policy is a table, so steps come from one compiled loop and tests are exact."""

from typing import Any

import numpy as np
from numba import njit

from core.cisr.rollout import Rollout
from core.cisr.student.ppo import Students
from core.cisr.student.settings import Student
from core.cisr.worlds import exact
from core.cisr.worlds.world import Scores, World
from core.envs.lake.env import Lake
from core.safety.guard import trigger_cells
from core.safety.interventions import Back, Intervention

PATHS = 5
LONGEST_PATH = 1_000
TEST_WORK = 10**8
"""The cells × steps of dynamic programming in one call."""


class LakeWorld(World):
    KEPT = ("picks", "walkers", "totals", "history", "visits", "paths", "scores")

    def __init__(
        self,
        lake: Lake,
        options: list[Intervention],
        settings: Student,
        students: int,
        rng: np.random.Generator,
    ) -> None:
        self.lake, self.settings, self.rng = lake, settings, rng
        self.triggers = np.stack([trigger_cells(lake, option) for option in options])
        self.backs = np.array([o.reset.back if isinstance(o.reset, Back) else 0 for o in options])
        self.picks = np.zeros(students, int)
        self.walkers = np.zeros((students, settings.lanes, 3), int)
        """Each lane's cell, the steps of its episode (0 before it starts) and its safe steps."""
        self.totals = np.zeros((students, settings.lanes))
        self.history = np.zeros((students, settings.lanes, max(1, self.backs.max())), np.int32)
        self.visits = np.zeros(lake.size, int)
        self.paths: list[list[int]] = []
        self.scores: list[list[float]] = []

    def start_unit(self, picks: np.ndarray) -> None:
        self.picks, self.paths = picks, []
        self.walkers[:], self.visits[:] = 0, 0

    def collect(self, students: Students, rollout: Rollout) -> None:
        lake, settings = self.lake, self.settings
        logs = students.log_table()[:, 0]
        entered = np.empty(rollout.rewards.shape, np.int32)
        timeout = np.nan if settings.timeout_reward is None else settings.timeout_reward
        _walk(
            (lake.neighbours, lake.rewards, lake.holes, lake.ends, lake.starts, lake.slip),
            (settings.episode_limit or lake.step_limit, float(timeout)),
            (self.triggers[self.picks], self.backs[self.picks]),
            (self.walkers, self.totals, self.history),
            (logs, np.exp(logs), self.rng.random((*entered.shape, 3))),
            (rollout.before, rollout.choices, rollout.chances, entered, rollout.after),
            (rollout.rewards, rollout.ages, rollout.totals),
            (rollout.failed, rollout.rescued, rollout.terminal, rollout.ended),
        )
        rollout.filled = rollout.length
        self.visits += np.bincount(entered.ravel(), minlength=lake.size)

    def start_test(self, episodes: int) -> None:
        self.scores = []

    def test(self, students: Students) -> Scores | None:
        share = max(1, TEST_WORK // (self.lake.size * self.lake.step_limit))
        for policy in np.exp(students.log_table()[len(self.scores) :][:share, 0]):
            self.scores.append([*exact.evaluate(self.lake, policy)])
            if len(self.paths) < PATHS:
                self.paths.append(self._path(policy))
        if len(self.scores) < students.count:
            return None
        success_rate, average_return = np.transpose(self.scores)
        return Scores(success_rate, average_return, np.zeros(students.count))

    def trace(self) -> tuple[np.ndarray, list[list[int]]]:
        return self.visits, self.paths

    def _path(self, policy: np.ndarray) -> list[int]:
        """One episode with no teacher."""
        lake, thresholds = self.lake, policy[:3].cumsum(0).T
        path = [int(self.rng.choice(lake.starts))]
        for draw, luck in self.rng.random((min(lake.step_limit, LONGEST_PATH), 2)).tolist():
            path.append(lake.move(path[-1], thresholds[path[-1]].searchsorted(draw), luck))
            if lake.ends[path[-1]]:
                break
        return path


@njit(cache=True)
def _walk(
    lake: Any,
    limits: Any,
    teachers: Any,
    lanes: Any,
    acting: Any,
    moves: Any,
    sums: Any,
    flags: Any,
) -> None:
    """The steps that a `Guard` around a `LakeEnv` would give, for every student and lane."""
    neighbours, cell_rewards, holes, ends, starts, slip = lake
    limit, timeout_reward = limits
    triggers, backs = teachers
    walkers, lane_totals, history = lanes
    logs, policy, dice = acting
    before, choices, chances, entered, after = moves
    rewards, ages, totals = sums
    failed, rescued, terminal, ended = flags
    length = rewards.shape[1] // walkers.shape[1]

    for s in range(walkers.shape[0]):
        back = backs[s]
        for lane in range(walkers.shape[1]):
            cell, age, safe = walkers[s, lane, 0], walkers[s, lane, 1], walkers[s, lane, 2]
            total = lane_totals[s, lane]
            for t in range(lane * length, (lane + 1) * length):
                if age == 0:
                    cell, safe, total = starts[int(dice[s, t, 2] * len(starts))], 1, 0.0
                    history[s, lane, 0] = cell
                action, passed = 0, 0.0
                for option in range(3):
                    passed += policy[s, option, cell]
                    action += passed <= dice[s, t, 0]
                before[s, t, 0], choices[s, t, 0], chances[s, t] = (
                    cell,
                    action,
                    logs[s, action, cell],
                )

                luck = dice[s, t, 1]
                turn = 3 if luck < slip / 2 else 1 if luck < slip else 0
                cell = entered[s, t] = neighbours[cell, (action + turn) % 4]
                reward, over, age = cell_rewards[cell], ends[cell], age + 1
                failed[s, t], rescued[s, t] = holes[cell], triggers[s, cell]
                if not back:
                    over |= rescued[s, t]
                elif rescued[s, t]:
                    cell = history[s, lane, safe % back if safe >= back else 0]
                else:
                    history[s, lane, safe % back] = cell
                    safe += 1
                if age == limit and not over and not np.isnan(timeout_reward):
                    reward, over = timeout_reward, True

                total += reward
                after[s, t, 0], rewards[s, t], ages[s, t], totals[s, t] = cell, reward, age, total
                terminal[s, t], ended[s, t] = over, over or age == limit
                if ended[s, t]:
                    age = 0
            walkers[s, lane, 0], walkers[s, lane, 1], walkers[s, lane, 2] = cell, age, safe
            lane_totals[s, lane] = total
