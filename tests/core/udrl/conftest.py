import gymnasium as gym
import numpy as np
import pytest

from core.envs import catalogue
from core.udrl.spec import UdrlJob
from core.udrl.trainer import UdrlTrainer
from tests.support.training import finish


class Toy(gym.Env):
    """From s0, action 0 leads to s1 with reward 2 and action 1 ends with 1. s1 ends with −1."""

    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        if (self.state, action) == (0, 0):
            self.state = 1
            return 1, 2.0, False, False, {}
        return (
            self.state,
            {(0, 1): 1.0, (1, 2): -1.0}.get((self.state, action), -9),
            True,
            False,
            {},
        )


class Echo(gym.Env):
    """Pays 1 a step, for five steps, for the action that a nested observation names."""

    observation_space = gym.spaces.Dict(
        cue=gym.spaces.Tuple([gym.spaces.Discrete(2, start=3), gym.spaces.MultiBinary(1)]),
        noise=gym.spaces.Box(-np.inf, np.inf, (2,)),
        spare=gym.spaces.MultiDiscrete([2, 3]),
    )

    def __init__(self, box: bool = False, pay: float = 1.0):
        self.box, self.pay = box, pay
        self.action_space = gym.spaces.Box(0, 1, (2,)) if box else gym.spaces.MultiDiscrete([2, 3])

    def _cue(self):
        self.wanted = self.np_random.integers(2, size=2)
        cue = (self.wanted[0] + 3, self.wanted[1:])
        return {"cue": cue, "noise": 1e4 * self.np_random.normal(size=2), "spare": np.array([1, 2])}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._cue(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        reward = self.pay * (1 - np.abs(action - self.wanted).mean())
        return self._cue(), reward, False, False, {}


class Errand(gym.Env):
    """Action 1 is a step on, and the eighth ends it. Waiting is free, and action 2 is dear."""

    observation_space, action_space = gym.spaces.Box(0, 8), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return np.float32([0]), {}

    def step(self, action):
        self.place += action == 1
        return np.float32([self.place]), [0.0, 2.0, -1.0][action], self.place == 8, False, {}


@pytest.fixture(autouse=True, scope="module")
def toys():
    gym.register("Toy-v0", Toy, max_episode_steps=3)
    gym.register("Echo-v0", Echo, max_episode_steps=5)
    gym.register("Errand-v0", Errand, max_episode_steps=40)
    catalogue.registered.cache_clear()
    yield
    del gym.registry["Toy-v0"], gym.registry["Echo-v0"], gym.registry["Errand-v0"]
    catalogue.registered.cache_clear()


@pytest.fixture(scope="session")
def prepare():
    def prepare(env="CartPole-v1", parent=None, seed=0, env_kwargs=None, **params):
        job = UdrlJob(
            algorithm="udrl", env=env, seed=seed, env_kwargs=env_kwargs or {}, params=params
        )
        return job.prepare(parent and parent.agent)[0]

    return prepare


@pytest.fixture(scope="session")
def train(prepare):
    """Runs a job to its end, and gives its outcome and its metric rows."""

    def train(env="CartPole-v1", parent=None, **settings):
        return finish(UdrlTrainer(prepare(env, parent, **settings), parent))

    return train
