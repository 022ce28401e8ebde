import numpy as np
import pytest
import torch

from core.cisr.context import Context
from core.cisr.student.multipliers import Multipliers
from core.cisr.student.settings import Student
from core.safety.interventions import NONE, intervention
from tests.core.cisr.running import LAKE, prepare


def quiet_rollout(students):
    flags = {
        name: np.zeros((students, 10), bool)
        for name in ("failed", "rescued", "terminated", "ended")
    }
    return flags | {"reward": np.zeros((students, 10))}


@pytest.mark.parametrize("env", [LAKE, "LunarLanderContinuous-v3", "Blackjack-v1"])
def test_a_student_learns_nothing_from_the_rest_of_its_cohort(env):
    def trained(others_gain):
        context = Context(prepare(env, student={"hidden": [5], "lanes": 2})[0])
        students, world = context.equip([NONE], 2, np.random.default_rng(0))
        while not (collected := world.collect(students.policy, 30)):
            pass
        collected[0]["reward"][1] *= others_gain
        students.review(*collected, np.zeros(2), 0)
        students.learn(0)
        students.learn(0)
        return [torch.cat([w.ravel() for w in students.weights(i).values()]) for i in range(2)]

    (own, other), (own_again, changed) = trained(1), trained(-3)
    assert own.equal(own_again) and not other.equal(changed)


def test_a_price_rises_while_its_constraint_is_broken_and_falls_while_it_is_kept():
    multipliers = Multipliers(Student(multiplier_bound=0.6, strict_between=None), 2)
    rollout = quiet_rollout(2)
    rollout["rescued"][0, :3] = rollout["ended"][:, -1] = True
    penalties = multipliers.charge(rollout, np.array([0.1, 0.1]), 0)
    assert penalties == pytest.approx(0.2 * rollout["rescued"])
    multipliers.update(0)
    weights = np.exp([[0, 2, 0], [0, -1, 0]])
    assert multipliers.prices == pytest.approx(0.6 * weights[:, :2] / weights.sum(1)[:, None])


def test_caution_learned_in_safe_cells_points_away_from_the_hole_in_trigger_cells():
    rows = ["SFFFFFF", *["FFFFFFF"] * 2, "FFFHFFF", *["FFFFFFF"] * 2, "FFFFFFG"]
    context = Context(prepare(env_kwargs={"map": rows})[0])
    students, world = context.equip([intervention("sr1")], 1, np.random.default_rng(0))
    rollout, _ = world.collect(students.policy, 10_000)
    students.caution.observe(rollout)
    left_below_right_above = [23, 31, 25, 17]
    assert not np.isin(rollout["observation"], left_below_right_above).any()
    assert students.caution.risks()[0][left_below_right_above].argmin(1).tolist() == [0, 1, 2, 3]


def test_a_failure_is_no_escape_from_negative_rewards():
    context = Context(prepare("Pendulum-v1", student={"lanes": 1, "reward_scale": 1})[0])
    students, _ = context.equip([NONE], 1, np.random.default_rng(0))
    rollout = quiet_rollout(1)
    rollout["reward"][:] = -1
    rollout["failed"][0, -1] = rollout["terminated"][0, -1] = True
    [shaped] = students.rewards.shape(rollout, {}, np.zeros(1), 0)
    assert shaped[0] == -1 and shaped[-1] < -1 / (1 - 0.99)
