"""On a lake a policy is a table, so steps come from one compiled loop and tests are exact."""

from typing import Any

import numpy as np
import torch
from numba import njit

from core.cisr.agent import StudentPolicy
from core.cisr.student.settings import Student
from core.cisr.worlds import exact
from core.cisr.worlds.world import Scores, Trace, World, best_of
from core.data.simulators import FLAGS
from core.envs.lake.env import Lake
from core.envs.observations import VECTOR, Arrays
from core.safety.guard import trigger_cells
from core.safety.interventions import Back, Intervention

PATHS = 5
LONGEST_PATH = 1_000
TEST_WORK = 10**8
"""The cells × steps of dynamic programming in one call."""


class LakeWorld(World):
    KEPT = ("picks", "walkers", "totals", "history", "visits", "paths", "scores", "final")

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
        self.final = False

    def start_unit(self, picks: np.ndarray) -> None:
        """Each unit begins with new episodes."""
        self.picks, self.paths = picks, []
        self.walkers[:], self.visits[:] = 0, 0

    def collect(self, policy: StudentPolicy, length: int) -> tuple[Arrays, Arrays]:
        lake, settings = self.lake, self.settings
        shape = (len(self.picks), settings.lanes * length)
        cells, actions, rewards, lengths, returns = np.empty((5, *shape), np.float32)
        flags, entered = np.empty((4, *shape), bool), np.empty(shape, np.int32)
        timeout = np.nan if settings.timeout_reward is None else settings.timeout_reward
        _walk(
            (lake.neighbours, lake.rewards, lake.holes, lake.ends, lake.starts, lake.slip),
            (settings.episode_limit or lake.step_limit, float(timeout)),
            (self.triggers[self.picks], self.backs[self.picks]),
            (self.walkers, self.totals, self.history),
            (_probabilities(policy), self.rng.random((*shape, 3))),
            (cells, actions, entered, rewards, lengths, returns, flags),
        )
        self.visits += np.bincount(entered.ravel(), minlength=lake.size)
        rollout = {VECTOR: cells[..., None], "action": actions[..., None], "reward": rewards}
        rollout |= {"length": lengths, "return": returns, **dict(zip(FLAGS, flags, strict=False))}
        return rollout, {VECTOR: self.walkers[..., :1].astype(np.float32)}

    def start_test(self, episodes: int, final: bool, retest: bool) -> None:
        self.scores, self.final = [], final

    def test(self, policy: StudentPolicy) -> Scores | None:
        share = max(1, TEST_WORK // (self.lake.size * self.lake.step_limit))
        for drawn in _probabilities(policy)[len(self.scores) :][:share]:
            ways = [drawn.T, np.eye(len(drawn.T))[:, drawn.argmax(1)]][: 1 + self.final]
            scores = [exact.evaluate(self.lake, way) for way in ways]
            # Rounded, so that the return decides between two ways that are equally sure.
            greedy = best_of(*np.transpose(scores)[:2].round(6))
            self.scores.append([*scores[greedy], greedy])
            if len(self.paths) < PATHS:
                self.paths.append(self._path(ways[greedy]))
        if len(self.scores) < len(self.picks):
            return None
        successes, returns, failures, greedy = np.transpose(self.scores)
        # Exact figures have no luck in them, so they need no retest.
        none = 0 * failures
        return Scores(
            successes, returns, failures, none, none, greedy > 0, successes, returns, none
        )

    def trace(self) -> Trace:
        return Trace(self.visits, self.triggers[self.picks].max(0), self.paths)

    def _path(self, policy: np.ndarray) -> list[int]:
        """One episode with no teacher."""
        lake, thresholds = self.lake, policy[:3].cumsum(0).T
        path = [int(self.rng.choice(lake.starts))]
        for draw, luck in self.rng.random((min(lake.step_limit, LONGEST_PATH), 2)).tolist():
            path.append(lake.move(path[-1], thresholds[path[-1]].searchsorted(draw), luck))
            if lake.ends[path[-1]]:
                break
        return path


@torch.inference_mode()
def _probabilities(policy: StudentPolicy) -> np.ndarray:
    """[student, cell, action]."""
    return policy.table().log_probabilities.exp()[:, :, 0].contiguous().numpy()


@njit(cache=True)
def _walk(lake: Any, limits: Any, teachers: Any, lanes: Any, acting: Any, steps: Any) -> None:
    """The steps that a `Guard` around a `LakeEnv` would give, for every student and lane."""
    neighbours, cell_rewards, holes, ends, starts, slip = lake
    limit, timeout_reward = limits
    triggers, backs = teachers
    walkers, lane_totals, history = lanes
    policy, dice = acting
    cells, actions, entered, rewards, ages, totals, flags = steps
    terminated, ended, failed, rescued = flags[0], flags[1], flags[2], flags[3]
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
                    passed += policy[s, cell, option]
                    action += passed <= dice[s, t, 0]
                cells[s, t], actions[s, t] = cell, action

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
                    reward, over = reward + timeout_reward, True

                total += reward
                rewards[s, t], ages[s, t], totals[s, t] = reward, age, total
                terminated[s, t], ended[s, t] = over, over or age == limit
                if ended[s, t]:
                    age = 0
            walkers[s, lane, 0], walkers[s, lane, 1], walkers[s, lane, 2] = cell, age, safe
            lane_totals[s, lane] = total
