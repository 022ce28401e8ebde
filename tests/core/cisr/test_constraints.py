import numpy as np
import pytest

from core.agents.rollouts import rollouts
from core.cisr.student.multipliers import Multipliers
from core.cisr.student.settings import Student
from core.common.errors import InvalidError
from core.data.evaluation import column
from tests.support.training import begun, essence, finish, new_trainer, stored


def job(env, env_kwargs=None, **params):
    return {"algorithm": "cisr", "env": env, "env_kwargs": env_kwargs or {}, "params": params}


def first_row(body):
    return finish(new_trainer(body))[0].result["teachers"][0]


def test_a_student_earns_what_it_can_within_its_cost_limit():
    student = {"hidden": [16], "horizon": 20, "epochs": 2, "minibatches": 1, "learning_rate": 0.02}
    params = {"students": 1, "units": 1, "curve_episodes": 0, "student": student}
    toll = job("Toll-v0", cost={"info": "toll"}, test_episodes=40, **params)
    free = first_row(toll | {"params": toll["params"] | {"steps_per_unit": 3_200}})
    toll["params"] |= {"cost_limit": 16, "steps_per_unit": 32_000}
    held = first_row(toll)
    assert free["average_cost"]["mean"] > 35
    assert 6 < held["average_cost"]["mean"] <= 16
    assert held["average_return"]["mean"] > 1.2 * held["average_cost"]["mean"]
    assert 0 < held["training_cost"]["mean"] < 32_000


def test_without_its_multiplier_a_student_leans_on_the_teacher():
    """Under the teacher, walking on against the fence earns most. Alone, that is a fall."""
    fence = {"triggers": [[{"observation": 0, "above": 3.5}]], "reset": {"back": 1}}
    params = {"students": 3, "units": 4, "steps_per_unit": 2_048, "curve_episodes": 0}
    params |= {"failure": {"terminated": True}, "test_episodes": 10}
    params["teachers"] = [{"kind": "fixed", "intervention": fence}]

    def successes(**student):
        return first_row(job("Ledge-v0", student=student, **params))["success_rate"]["values"]

    assert min(successes()) >= 0.9 and max(successes(multiplier_bound=0)) <= 0.1


@pytest.mark.parametrize("seed", range(3))
def test_averaged_costs_add_up_to_each_episodes_average_across_rollouts(seed):
    rng = np.random.default_rng(seed)
    settings = Student(lanes=2, average_costs=True, strict_between=None, multiplier_bound=3)
    multipliers, rescued = Multipliers(settings, 1), rng.random((2, 30)) < 0.3
    lengths = np.stack([np.arange(30) % episode + 1 for episode in (30, 6)])
    paid = []
    for part in np.split(np.arange(30), [4, 17]):
        steps = {"rescued": rescued[:, part], "length": lengths[:, part]}
        steps = {name: rows.reshape(1, -1) for name, rows in steps.items()}
        steps["failed"] = steps["ended"] = np.zeros_like(steps["rescued"])
        paid.append(multipliers.charge(steps, np.zeros(1), 0).reshape(2, -1))
    long, short = np.hstack(paid)
    assert long.sum() == pytest.approx(rescued[0].mean(), abs=1e-5)
    assert short.reshape(5, 6).sum(1) == pytest.approx(rescued[1].reshape(5, 6).mean(1), abs=1e-5)


def test_the_published_student_resumes_and_is_stored_as_it_was_tested():
    rows, student = ["SFFFF", "FFFFF", "FFFFG", "FFFFF", "HFFFF"], {"preset": "classic"}
    params = {"students": 1, "units": 2, "steps_per_unit": 1_024, "student": student}
    body = job("reins/FrozenLake-v0", {"map": rows, "slip": 0, "step_limit": 12}, **params)
    first, second = begun(new_trainer(body)), new_trainer(body)
    for _ in range(15):
        first.tick()
    second.load(stored(first.save()))
    outcome = finish(first)[0]
    assert essence(outcome) == essence(finish(second)[0])
    agent = outcome.agents[0].agent
    earned = column(rollouts(agent, None, range(64), agent.greedy), "return").mean()
    assert earned == pytest.approx(agent.facts["average_return"], abs=0.8)
    assert earned > 2


def test_a_picture_needs_a_lake_and_a_limit_needs_a_cost():
    with pytest.raises(InvalidError, match="picture"):
        new_trainer(job("CartPole-v1", student={"picture": True}))
    with pytest.raises(ValueError, match="needs `cost`"):
        new_trainer(job("CartPole-v1", cost_limit=1))
