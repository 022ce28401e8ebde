import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from core.cisr.context import Context
from core.cisr.playground import layout, replay
from core.cisr.worlds.exact import best_success_rate, evaluate
from core.common.errors import InvalidError
from core.data.steps import take
from core.envs.lake.env import Lake
from core.safety.guard import Guard
from core.safety.interventions import intervention
from core.safety.rules import default_rules
from tests.core.cisr.running import LAKE, prepare, train


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    size=st.integers(4, 8),
    name=st.sampled_from(["none", "hr", "sr1", "sr2", "back:3", "back:9"]),
    seed=st.integers(0, 10**6),
)
def test_the_compiled_walk_gives_the_steps_of_the_guarded_environment(size, name, seed):
    kwargs = {"random_map": {"size": size, "seed": seed}, "slip": 0, "step_limit": 40}
    job, _ = prepare(env_kwargs=kwargs, student={"lanes": 1})
    students, world = Context(job).equip([intervention(name)], 1, np.random.default_rng(seed))
    guard = Guard(job.task.make(), *default_rules(LAKE), intervention(name))
    cell, _ = guard.reset(seed=0)
    for _ in range(2):
        rollout, _ = world.collect(students.policy, 150)
        for step in (take(rollout, (0, t)) for t in range(150)):
            assert step["observation"] == cell
            cell, reward, terminated, truncated, _ = guard.step(int(step["action"][0]))
            assert step["reward"] == np.float32(reward)
            assert (step["failed"], step["rescued"]) == (guard.failed, guard.rescued)
            assert (step["terminated"], step["ended"]) == (terminated, terminated or truncated)
            if terminated or truncated:
                cell, _ = guard.reset()


def test_exact_evaluation_agrees_with_sampled_episodes_in_both_worlds():
    kwargs = {"map": ["SFFH", "FFFF", "SHFG"], "slip": 0.4, "step_limit": 9}
    job, _ = prepare(env_kwargs=kwargs)
    rng = np.random.default_rng(0)
    students, world = Context(job).equip([intervention("none")], 1, rng)
    students.policy.offsets[0] = torch.tensor(rng.normal(size=(12, 4)) + np.array([0, 1, 2, 0]))
    policy = students.policy.table().probabilities.detach().numpy()[0, :, 0].T
    success, mean_return, _ = evaluate(world.lake, policy)

    rollout, _ = world.collect(students.policy, 20_000)
    env, sampled = job.task.make(), []
    env.reset(seed=0)
    for _ in range(4000):
        cell, total, over = env.reset()[0], 0, False
        while not over:
            action = int(policy[:3, cell].cumsum().searchsorted(rng.random()))
            cell, reward, terminated, truncated, _ = env.step(action)
            total, over = total + reward, terminated or truncated
        sampled.append(total)

    assert 0.05 < success < 0.95
    for returns in (rollout["return"][rollout["ended"]], np.array(sampled)):
        error = 4 * returns.std() / np.sqrt(len(returns))
        assert returns.mean() == pytest.approx(mean_return, abs=error)
        assert (returns > 1).mean() == pytest.approx(success, abs=error / 6)


def test_the_best_success_rate_respects_slips_and_the_step_limit():
    assert best_success_rate(Lake(["SG"], 0.2, 2)) == pytest.approx(0.8 + 0.2 * 0.8)
    assert best_success_rate(Lake(["HH", "SG", "HH"], 0.2, 50)) == pytest.approx(0.8)
    assert best_success_rate(Lake(["SFFG"], 0, 2)) == 0


def test_a_lake_with_rules_of_the_users_own_is_sampled():
    _, outcome = train(
        env_kwargs={"map": ["SFG"]},
        success={"truncated": True},
        students=1,
        units=1,
        steps_per_unit=400,
        test_episodes=10,
    )
    assert outcome.result["test_episodes"] == 10
    assert outcome.result["teachers"][0]["success_rate"]["mean"] == 0


@pytest.mark.parametrize(
    ("name", "actions", "cell", "outcome"),
    [
        ("none", [2, 2, 2, 2], 4, "hole"),
        (" HR", [2, 2], 3, "restart"),
        ({"distance": 1, "reset": {"back": 2}}, [2, 2], 1, None),
        ("sr1", [0], 0, "goal"),
        ("sr1", [2] * 9, 2, "timeout"),
    ],
)
def test_the_playground_plays_by_the_guards_rules(name, actions, cell, outcome):
    kwargs = {"map": "GSFFH", "slip": 0, "step_limit": 5}
    last = replay(LAKE, kwargs, name, actions, 0)["steps"][-1]
    assert (last["cell"], last["outcome"]) == (cell, outcome)
    assert layout(LAKE, kwargs, name)["triggers"] == ([] if name == "none" else [3])


@pytest.mark.parametrize(
    ("env", "name", "actions", "field"),
    [
        ("CartPole-v1", "hr", [], "env"),
        (LAKE, "sr9", [], "intervention"),
        (LAKE, "hr", [4], "actions"),
    ],
)
def test_the_playground_names_what_is_wrong(env, name, actions, field):
    with pytest.raises(InvalidError, match=f"^{field}"):
        replay(env, {}, name, actions, 0)
