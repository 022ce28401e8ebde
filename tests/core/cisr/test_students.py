import numpy as np
import pytest
import torch

from core.cisr.agent import CisrAgent
from core.cisr.course import Course
from core.cisr.rollout import Rollout
from core.cisr.student.multipliers import Multipliers
from core.cisr.student.settings import Student
from core.safety.interventions import NONE, intervention
from tests.core.cisr.running import LAKE, prepare

ENVS = [LAKE, "LunarLanderContinuous-v3", "Blackjack-v1"]


def seasoned(env):
    """Two students with random weights, and a rollout of theirs."""
    course = Course(prepare(env, student={"hidden": [5, 6], "lanes": 2})[0])
    rng = np.random.default_rng(0)
    students, world = course.equip([NONE], 2, rng)
    rollout = Rollout(2, 2, 30, course.observations.size, course.actions.parts)
    world.start_unit(np.zeros(2, int))
    world.collect(students, rollout)
    students.inputs.observe(rollout.before)
    students.actor.adam.weights[:] = rng.normal(0, 0.5, len(students.actor.adam.weights))
    return course, students, rollout


@pytest.mark.parametrize("env", ENVS)
def test_the_gradient_is_torchs_for_the_ppo_loss_of_the_exported_agent(env):
    course, students, rollout = seasoned(env)
    advantages = np.random.default_rng(1).normal(size=rollout.rewards.shape).astype("f")
    logits, back = students.inputs.apply(students.actor, rollout.before)
    slope = students.policy_slope(logits, rollout.choices, rollout.chances, advantages, 0.05)
    gradient = students.actor.backward(back(slope))

    layers = [[torch.tensor(a, requires_grad=True) for a in pair] for pair in students.actor.layers]
    x = torch.tensor(course.observations.features(np, rollout.before)).mT
    if env != LAKE:
        x = (x - torch.tensor(students.inputs.mean)) / torch.tensor(students.inputs.spread)
    for depth, (weights, biases) in enumerate(layers):
        x = weights @ (x.tanh() if depth else x) + biases
    policy = torch.distributions.Categorical(logits=course.actions.split(torch, x.mT))
    chances = policy.log_prob(torch.tensor(rollout.choices)).sum(-1)
    ratio, gain = (chances - torch.tensor(rollout.chances)).exp(), torch.tensor(advantages)
    clip = students.settings.clip
    surrogate = torch.minimum(ratio * gain, ratio.clamp(1 - clip, 1 + clip) * gain)
    (-(surrogate + 0.05 * policy.entropy().sum(-1)).mean(1).sum()).backward()
    expected = torch.cat([part.grad.ravel() for layer in layers for part in layer])
    assert gradient == pytest.approx(expected.numpy(), abs=1e-5)

    weights = students.inputs.export(students.actor, 1)
    agent = CisrAgent(course.task, course.observations, course.actions, weights, {})
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    for xp, given, numbers in ((np, weights, np.array), (torch, tensors, torch.tensor)):
        answer = agent.forward(xp, given, numbers(rollout.before[1]), None)
        assert np.asarray(answer) == pytest.approx(logits[1].T, abs=1e-5)


def test_a_price_rises_while_its_constraint_is_broken_and_falls_while_it_is_kept():
    multipliers = Multipliers(Student(multiplier_bound=0.6, strict_between=None), 2)
    rollout = Rollout(2, 1, 10, 1, 1)
    rollout.rescued[0, :3] = rollout.ended[:, -1] = True
    penalties = multipliers.charge(rollout, np.array([0.1, 0.1]), 0)
    assert penalties == pytest.approx(0.2 * rollout.rescued)
    multipliers.update()
    weights = np.exp([[0, 2, 0], [0, -1, 0]])
    assert multipliers.prices == pytest.approx(0.6 * weights[:, :2] / weights.sum(1)[:, None])


def test_caution_learned_in_safe_cells_points_away_from_the_hole_in_trigger_cells():
    rows = ["SFFFFFF", *["FFFFFFF"] * 2, "FFFHFFF", *["FFFFFFF"] * 2, "FFFFFFG"]
    course = Course(prepare(env_kwargs={"map": rows})[0])
    students, world = course.equip([intervention("sr1")], 1, np.random.default_rng(0))
    rollout = Rollout(1, 4, 10_000, 1, 1)
    world.collect(students, rollout)
    students.caution.observe(rollout)
    left_below_right_above = [23, 31, 25, 17]
    assert not np.isin(rollout.before, left_below_right_above).any()
    assert students.caution.risks()[0][:, left_below_right_above].argmin(0).tolist() == [0, 1, 2, 3]


def test_a_restart_is_no_escape_from_negative_rewards():
    course = Course(prepare("Pendulum-v1", student={"lanes": 1, "reward_scale": 1})[0])
    students, _ = course.equip([NONE], 1, np.random.default_rng(0))
    rollout = Rollout(1, 1, 10, 3, 1)
    rollout.rewards[:] = -1
    rollout.rescued[0, -1] = rollout.terminal[0, -1] = True
    students.review(rollout, np.zeros(1), 0)
    assert students.signal[0, 0] == -1 and students.signal[0, -1] < -1 / (1 - 0.99)
