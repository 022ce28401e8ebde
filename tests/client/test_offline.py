"""An export, played by the client, against the code that answers on the server."""

import json

import gymnasium as gym
import numpy as np
import pytest
import torch

from core.agents.export import to_onnx
from core.agents.queries import act
from core.cisr.agent import CisrAgent
from core.envs.actions import Actions
from core.envs.catalogue import Task
from core.envs.observations import Observations
from core.udrl.agent import UdrlAgent
from reins import Error, LocalAgent
from reins.playing import Player
from reins.values import plain

ROWS = [{"desired_return": 2.0, "desired_horizon": 4}, {"desired_return": 9, "desired_horizon": 20}]
COMMANDED = {
    **{"preset": "classic", "hidden_sizes": [8], "gate_size": 8},
    **{"return_scale": 0.1, "horizon_scale": 0.1, "delayed_reward": False, "return_cap": None},
    **{"calibration": ROWS, "best_command": ROWS[-1], "trained_range": [[0, 1], [9, 20]]},
}


def untrained(env, facts=None, bins=None):
    kind, shape = UdrlAgent if facts else CisrAgent, Task(env).shape()
    spaces = Observations(shape.observations), Actions(shape.actions, bins)
    policy = kind.new_policy(*spaces, facts or {"hidden": [8]})
    generator = torch.Generator().manual_seed(0)
    for weights in policy.parameters():
        weights.data.normal_(0, 0.3, generator=generator)
    return kind(Task(env), *spaces, policy, facts or {})


class Both(Player):
    """Holds each answer from the export against the server's."""

    def __init__(self, agent):
        self.agent, self.local = agent, LocalAgent(to_onnx(agent))
        self.observation_space = self.local.observation_space
        self.action_space, self.fields = self.local.action_space, self.local.fields

    def _answer(self, queries):
        served = act(self.agent, json.loads(json.dumps(queries, default=plain)))
        assert self.local._answer(queries) == roughly(served)
        return served


def roughly(value):
    if isinstance(value, dict):
        return {name: roughly(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [*map(roughly, value)]
    return pytest.approx(value, abs=1e-3)


class Strict(gym.Wrapper):
    def step(self, action):
        assert action in self.action_space
        return self.env.step(action)


@pytest.mark.parametrize(
    ("env", "facts", "bins"),
    [
        ("Panel-v0", COMMANDED | {"delayed_reward": True}, None),
        ("Panel-v0", None, 3),
        ("Picture-v0", COMMANDED | {"return_cap": 4}, None),
        ("Blackjack-v1", COMMANDED, None),
        ("Pendulum-v1", None, None),
    ],
)
def test_every_kind_of_agent_answers_as_on_the_server(env, facts, bins):
    both, lower = Both(untrained(env, facts, bins)), {"desired_return": 5} if facts else {}
    for asked in ({}, {"greedy": True}, lower):
        assert both.play(Strict(gym.make(env)), seed=0, max_steps=8, **asked).length


@pytest.fixture(scope="module")
def shelf():
    return Both(untrained("Shelf-v0"))


@pytest.mark.parametrize("by_method", [False, True])
def test_masks_are_carried(shelf, by_method):
    env = gym.make("Shelf-v0", by_method=by_method)  # it raises at a masked action
    assert [shelf.play(env, seed=seed).length for seed in range(20)] == [2] * 20


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"observation": [1, 1]}, r"shape \(5,\)"),
        ({"observation": [np.nan] * 5}, "finite"),
        ({"observation": ["one"] * 5}, "does not fit"),
        ({"action_mask": [1, 0]}, "expected 5 flags"),
        ({"action_mask": np.zeros(5)}, "allows no action"),
        ({"desired_return": 3}, "takes no desired_return"),
    ],
)
def test_a_bad_query_is_refused(shelf, query, cause):
    with pytest.raises(Error, match=cause):
        shelf.local.act(**{"observation": [1] * 5} | query)


def test_another_file_is_refused():
    with pytest.raises(Error, match="not an ONNX export"):
        LocalAgent(b"a,b\n1,2\n")
