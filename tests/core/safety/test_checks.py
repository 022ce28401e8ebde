import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.common.errors import InvalidError
from core.envs.catalogue import Task
from core.envs.lake.env import LakeEnv
from core.safety.checks import Reach, check_interventions
from core.safety.guard import Guard
from core.safety.interventions import Intervention, intervention
from core.safety.plans import Schedule
from core.safety.rules import default_rules

LAKE = "reins/FrozenLake-v0"


def warnings(env, option, **kwargs):
    return check_interventions(Task(env, kwargs).make(), [intervention(option)], "teacher")


def test_the_published_interventions_pass_but_sr2_walls_off_smileys_goal():
    assert warnings(LAKE, "hr") == warnings("reins/FrozenSmiley-v0", "back:8") == []
    [warning] = warnings("reins/FrozenSmiley-v0", "sr2")
    assert "'sr2' the goal cannot be reached" in warning


def test_a_start_beside_a_hole_is_warned_of():
    [warning] = warnings(LAKE, "sr1", map=["HSFG"])
    assert "a hole can still be reached" in warning


@pytest.mark.parametrize(
    ("env", "option", "message"),
    [
        ("CartPole-v1", "hr", "only the reins/ lakes"),
        ("BipedalWalker-v3", "narrow", "LunarLander only"),
        (
            "LunarLander-v3",
            Intervention(triggers=intervention("wide").triggers, reset={"back": 2}),
            "cannot be saved",
        ),
        (
            "CartPole-v1",
            Intervention(triggers=[[{"weights": [1], "above": 0}]]),
            "has 4 numbers",
        ),
    ],
)
def test_a_wrong_pairing_is_refused(env, option, message):
    with pytest.raises(InvalidError, match=message):
        warnings(env, option)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    size=st.integers(3, 7),
    holes=st.floats(0.05, 0.3),
    slip=st.sampled_from([0, 0.2, 1]),
    name=st.sampled_from(["hr", "sr1", "sr2", "back:4"]),
    seed=st.integers(0, 10**6),
)
def test_no_walk_gets_where_the_check_says_that_none_can(size, holes, slip, name, seed):
    env = LakeEnv(random_map={"size": size, "holes": holes, "seed": seed}, slip=slip)
    reach = Reach.under(env.lake, intervention(name))
    guard = Guard(env, *default_rules(LAKE), intervention(name))
    guard.reset(seed=seed)
    for action in np.random.default_rng(seed).integers(4, size=1000).tolist():
        cell, _, ended, _, _ = guard.step(action)
        assert reach.hole or not env.lake.holes[cell]
        assert reach.goal or not env.lake.goals[cell]
        if ended:
            guard.reset()


def test_a_schedule_divides_the_training_by_its_shares():
    schedule = Schedule(interventions=["sr2", "sr1", "hr"], shares=[1, 2, 1])
    assert [schedule.stage(p) for p in (0, 0.24, 0.25, 0.74, 0.75, 1)] == [0, 0, 1, 1, 2, 2]
