import gymnasium as gym
import numpy as np
import pytest

from core.agents.agent import Agent
from core.common.errors import EnvError
from core.envs.catalogue import Task
from core.envs.spaces import Actions, Observations
from core.episodes import Episodes, play

TASK = Task("CartPole-v1")


class Coin(Agent):
    def forward(self, xp, weights, numbers, commands):
        return np.zeros((len(numbers), 2), np.float32)


@pytest.fixture
def coin():
    shape = TASK.shape()
    return Coin(TASK, Observations(shape.observations), Actions(shape.actions), {}, {})


def test_an_episode_does_not_depend_on_its_company(coin):
    together = play(coin, [TASK.make() for _ in range(5)], range(5))
    alone = Episodes.join([play(coin, [TASK.make()], [seed]) for seed in range(5)])
    assert together.lengths.tolist() == alone.lengths.tolist() == together.returns.tolist()
    assert len(set(together.lengths)) > 1
    assert (together.each["final"] == alone.each["final"]).all()


def test_recorded_steps_replay_exactly(coin):
    episodes = play(coin, [TASK.make() for _ in range(3)], [7, 8, 9], np.ones((3, 2)), record=True)
    second, env = episodes.take(np.array([1])), TASK.make()
    assert (env.reset(seed=8)[0] == second.steps["numbers"][0]).all()
    for choice, reached in zip(second.steps["choice"], second.reached(), strict=True):
        assert (env.step(choice[0])[0] == reached).all()


def test_a_stuck_episode_repeats_its_draw(coin):
    envs = [TASK.make() for _ in range(2)]
    for env in envs:
        env.step = lambda action: (np.zeros(4), 0, False, False, {})
    limited = [gym.wrappers.TimeLimit(env, 96) for env in envs]
    stuck = lambda lately: lately.episodes == 0  # noqa: E731
    episodes = play(coin, limited, [0, 1], np.ones((2, 2)), record=True, stuck=stuck)
    held, free = episodes.steps["choice"].reshape(2, 96)[:, 48:]
    assert (len(set(held)), len(set(free))) == (1, 2)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda action: 1 / 0, "raised ZeroDivisionError"),
        (lambda action: (np.full(4, np.nan), 1, False, False, {}), "nan in an observation"),
        (lambda action: (np.zeros(4), np.inf, False, False, {}), "inf in a reward"),
        (lambda action: (np.zeros(3), 1, False, False, {}), "shape"),
    ],
)
def test_a_faulty_environment_is_named(coin, step, message):
    env = TASK.make()
    env.step = step
    with pytest.raises(EnvError, match=message):
        play(coin, [env], [0])
