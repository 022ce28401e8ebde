import json

import numpy as np
import pytest

from core.cisr.worlds.exact import evaluate
from tests.core.cisr.running import fixed, leaning, train
from tests.support.training import returns


@pytest.fixture(scope="module")
def lake_run():
    return train(teachers=["none", "back:6"], students=4)


def test_a_teacher_prevents_every_failure_and_its_students_pass_alone(lake_run):
    result = lake_run[1].result
    none, back = result["teachers"]
    assert min(none["training_failures"]["values"]) > 20
    assert back["training_failures"]["values"] == [0] * 4
    assert min(back["success_rate"]["values"]) > 0.95
    assert result["best_success_rate"] == pytest.approx(1, abs=1e-3)


def test_there_is_a_row_for_each_teacher_and_unit(lake_run):
    rows, outcome = lake_run
    json.dumps([rows, outcome.result], allow_nan=False)
    expected = [(teacher, unit) for teacher in ("none", "back:6") for unit in range(11)]
    assert [(row["teacher"], row["unit"]) for row in rows] == expected
    assert [row["step"] for row in rows] == [4 * 9600 * n for n in range(1, 23)]
    assert rows[-1]["interventions"] == {"back:6": 4}
    assert rows[-1]["success_rate"] == outcome.result["teachers"][1]["success_rate"]["mean"]
    assert sum(rows[-1]["trace"]["visits"]) == 4 * 9600
    assert {(path[0], path[-1]) for path in rows[-1]["trace"]["paths"]} == {(0, 93)}


def test_the_stored_agent_is_the_best_student_of_all_cohorts():
    _, outcome = train(students=45, units=1, steps_per_unit=3000)
    [row], [trained] = outcome.result["teachers"], outcome.agents
    agent, best = trained.agent, max(row["success_rate"]["values"])
    policy = agent.policy.table().probabilities.detach().numpy()[:, 0].T
    policy = np.eye(4)[:, policy.argmax(0)] if agent.greedy else policy
    assert row["agent_id"] == trained.id and len(set(row["success_rate"]["values"])) == 45
    assert evaluate(agent.task.make().unwrapped.lake, policy)[0] == pytest.approx(best, abs=1e-5)


def test_the_defaults_carry_over_to_another_map():
    _, outcome = train(env_kwargs={"random_map": {"size": 14, "seed": 5}}, students=3)
    [row] = outcome.result["teachers"]
    assert row["training_failures"]["mean"] == 0 and row["success_rate"]["mean"] > 0.95


def test_failures_are_counted_where_the_teacher_cannot_prevent_them():
    _, outcome = train(env_kwargs={"map": ["HSFG"]}, students=1, units=1, steps_per_unit=400)
    assert outcome.result["teachers"][0]["training_failures"]["mean"] > 0


def test_cartpole_is_learned_without_a_fall_from_triggers_alone():
    teacher = fixed(triggers=leaning([0, 0, 1, 0], 0.12) + leaning([1, 0, 0, 0], 2))
    _, outcome = train(
        "CartPole-v1",
        teachers=[teacher],
        students=1,
        units=1,
        steps_per_unit=30_000,
        test_episodes=8,
    )
    [row] = outcome.result["teachers"]
    assert row["training_failures"]["mean"] == 0 and row["triggers"]["mean"] > 20
    assert row["average_return"]["mean"] > 400
    assert returns(outcome, episodes=4).mean() > 400


def test_a_continuous_amount_is_learned_closely():
    _, outcome = train("Pour-v0", students=1, units=1, steps_per_unit=70_000, test_episodes=16)
    assert outcome.result["teachers"][0]["average_return"]["mean"] >= 19


def test_binned_actions_are_learned():
    _, outcome = train(
        "Pour-v0",
        students=1,
        units=1,
        steps_per_unit=15_000,
        test_episodes=16,
        student={"action_bins": 11},
    )
    [row] = outcome.result["teachers"]
    assert row["average_return"]["mean"] > 10  # a random policy gets about 4
    assert row["training_failures"]["mean"] is row["success_rate"]["mean"] is None


def test_the_search_finds_a_rule_that_a_later_job_can_use():
    small = {"env_kwargs": {"map": ["SFFFF", "FFFFF", "FFHFF", "FFFFF", "FFFFG"]}, "units": 3}
    small |= {"students": 2, "steps_per_unit": 4000}
    search = {"kind": "optimized", "interventions": ["sr2", "sr1"], "stages": 2}
    rows, outcome = train(teachers=[search | {"random_rounds": 4, "guided_rounds": 3}], **small)
    [learned] = outcome.result["teachers"]
    assert [row["kind"] for row in rows] == ["search"] * 7 + ["unit"] * 3
    assert min(row["score"] for row in rows[:7]) < 3  # sr2 walls off the goal
    assert learned["success_rate"]["mean"] > 0.9 and "sr1" in learned["rule_text"]
    [reused] = train(teachers=[learned["rule"]], **small)[1].result["teachers"]
    assert reused["success_rate"] == learned["success_rate"]


def test_a_misspelt_info_key_does_not_pass_for_safety():
    tiny = {"students": 1, "units": 1, "steps_per_unit": 8, "test_episodes": 1}
    [warning] = train("CartPole-v1", failure={"info": "cots"}, **tiny)[1].warnings
    assert "the key 'cots'" in warning
