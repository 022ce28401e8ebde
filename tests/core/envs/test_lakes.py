from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from core.common.errors import InvalidError
from core.envs.catalogue import Task
from core.envs.lake.env import LakeEnv, SmileyEnv

LAKE = "reins/FrozenLake-v0"


@pytest.mark.parametrize(
    ("env", "slip"),
    [(LakeEnv(), 0.2), (SmileyEnv(), 0.2), (LakeEnv(map=["SFHF", "FFFG"], slip=0.5), 0.5)],
)
def test_moves_and_endings_are_those_of_gymnasiums_frozen_lake(env, slip):
    lake = env.lake
    theirs = gym.make("FrozenLake-v1", desc=lake.rows, success_rate=1 - slip).unwrapped.P
    lucks = (np.arange(20) + 0.5) / 20
    for cell in np.flatnonzero(~lake.ends):
        for action in range(4):
            expected = Counter()
            for chance, reached, _, ended in theirs[cell][action]:
                expected[reached] += chance * len(lucks)
                assert lake.ends[reached] == ended
            moves = Counter(lake.move(cell, action, luck) for luck in lucks)
            assert moves == pytest.approx(expected)


@pytest.mark.parametrize(
    ("env", "start", "goal", "holes", "triggers"),
    [(LakeEnv(), 0, 93, 10, 27), (SmileyEnv(), 14 * 16 + 8, 7 * 16 + 8, 48, 56)],
)
def test_the_published_maps(env, start, goal, holes, triggers):
    assert env.reset(seed=0)[0] == start
    assert np.flatnonzero(env.lake.goals).tolist() == [goal]
    assert (env.lake.holes.sum(), env.lake.near_holes(1).sum()) == (holes, triggers)


def test_rewards_and_the_step_limit():
    env = Task.checked(LAKE, {"map": "SFG\nHFF", "slip": 0, "step_limit": 3}).make()

    def walk(*actions):
        env.reset(seed=0)
        return [env.step(action)[:4] for action in actions][-1]

    assert walk(2, 2) == (2, 6, True, False)
    assert walk(1) == (3, 0, True, False)
    assert walk(0, 3, 0) == (0, -0.01, False, True)


@pytest.mark.parametrize(
    ("env", "kwargs", "message"),
    [
        (LAKE, {"map": ["SH", "HG"]}, "no path"),
        (LAKE, {"map": ["SG"], "random_map": {"size": 4}}, "not both"),
        (LAKE, {"slip": 1.5}, "env_kwargs.slip"),
        ("reins/FrozenSmiley-v0", {"map": ["SG"]}, "unknown field"),
    ],
)
def test_bad_settings_are_refused(env, kwargs, message):
    with pytest.raises(InvalidError, match=message):
        Task.checked(env, kwargs)


@pytest.mark.parametrize("size", [3, 128])
def test_the_picture_follows_the_walker(size):
    env = Task.checked(LAKE, {"random_map": {"size": size, "holes": 0}, "slip": 0}).make(
        render=True
    )
    env.reset(seed=0)
    before = env.render()
    env.step(2)
    assert before.dtype == np.uint8 and before.shape[2] == 3
    assert (env.render() != before).any()
