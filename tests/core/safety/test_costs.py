import gymnasium as gym
import numpy as np
import pytest

from core.common.errors import EnvError
from core.safety.guard import Guard
from core.safety.interventions import Intervention
from core.safety.rules import Rule
from reins.costs import meter

POSITIVE = [[{"observation": 0, "above": 0}]]


@pytest.mark.parametrize(
    ("rule", "cost"),
    [
        ({"info": "toll"}, lambda seen, reward, lane: 2 * lane),
        ({"info": "toll", "above": 1}, lambda seen, reward, lane: lane),
        ({"info": "toll", "below": 1}, lambda seen, reward, lane: 1 - lane),
        ({"info": "toll", "reward_above": 2}, lambda seen, reward, lane: 2 * (reward > 2)),
        ({"regions": POSITIVE}, lambda seen, reward, lane: seen[0] > 0),
    ],
)
def test_a_number_counts_by_its_size_and_a_condition_as_one(rule, cost):
    guard = Guard(gym.make("Toll-v0"), None, cost=Rule(**rule))
    guard.reset(seed=0)
    for lane in [0, 1] * 10:
        seen, reward, *_ = step = guard.step(lane)
        assert guard.cost == cost(seen, reward, lane)
        assert meter(None, rule, False)(step) == (None if "regions" in rule else guard.cost)


@pytest.mark.parametrize("value", [-1, np.nan])
def test_a_cost_that_is_no_size_is_an_error(value):
    with pytest.raises(EnvError, match="0 or more"):
        Rule(info="toll").size({"toll": value})


@pytest.mark.parametrize("env", ["Hopper-v5", "Ant-v5"])
def test_a_mujoco_body_goes_back_to_exactly_where_it_was(env):
    guard = Guard(gym.make(env), None)
    action = np.full(guard.action_space.shape, -0.2)
    guard.reset(seed=0)
    height = [guard.step(action)[0][0] for _ in range(6)][-1]
    there = [[{"observation": 0, "above": height - 1e-6, "below": height + 1e-6}]]
    guard.intervention = Intervention(triggers=there, reset={"back": 3})
    guard.reset(seed=0)
    steps = [guard.step(action) for _ in range(6)]
    assert (steps[-1][0] == steps[-4][0]).all()
    observation, reward, *_ = guard.step(action)
    assert observation == pytest.approx(steps[-3][0])
    assert reward == pytest.approx(steps[-3][1], abs=0.05)
