import pytest

from core.cisr.trainer import CisrTrainer
from tests.core.cisr.running import prepare, train
from tests.support.training import stored

SMALL = {"students": 2, "units": 3, "steps_per_unit": 800, "student": {"horizon": 50, "epochs": 1}}
SEARCH = {"kind": "optimized", "random_rounds": 4, "guided_rounds": 0, "students_per_round": 1}


def finished_at(share, **fields):
    """Told to finish at this share of its work, and resumed from a checkpoint at its next row."""
    job, _ = prepare(**SMALL | fields)
    trainer, rows = CisrTrainer(job), []
    while not trainer.done:
        trainer.finishing |= trainer.progress >= share
        rows += filter(None, [row := trainer.tick()])
        if row and trainer.finishing:
            saved, trainer = stored(trainer.save()), CisrTrainer(job)
            trainer.load(saved)
            assert trainer.done
    steps = [row["step"] for row in rows]
    assert steps == sorted(set(steps))
    return rows, trainer.outcome()


def test_the_students_under_way_are_tested_and_later_teachers_do_not_start():
    teachers = ["none", "back:6", "hr"]
    rows, outcome = finished_at(0.5, teachers=teachers)
    whole, cut = outcome.result["teachers"]
    undisturbed = train(**SMALL, teachers=["none"])[1].result["teachers"][0]
    assert whole | {"agent_id": ""} == undisturbed | {"agent_id": ""}
    assert [row["unit"] for row in rows if row["teacher"] == "back:6"] == [0, 1]
    assert cut["average_return"]["mean"] == rows[-1]["average_return"]
    assert outcome.result["steps"] == 2 * (2400 + 1400)  # to the end of the rollout under way
    assert [each.agent.facts["teacher"] for each in outcome.agents] == teachers[:2]
    assert outcome.warnings[0] == (
        "The job was finished early: 'back:6' trained 2 of its 2 students, for 58% of their steps;"
        " 'hr' did not start."
    )


@pytest.mark.parametrize(("share", "students"), [(0, 7), (0.4, 14)])
def test_only_students_that_trained_are_reported(share, students):
    rows, outcome = finished_at(share, students=21, teachers=["none"])
    [result] = outcome.result["teachers"]
    assert len(result["success_rate"]["values"]) == students
    assert min(result["training_failures"]["values"]) > 0
    assert rows and f"trained {students} of its 21" in outcome.warnings[0]


def test_a_search_keeps_its_best_round():
    pond = {"map": ["SFFF", "FFFG", "FFFF", "FFFF", "HFFF"], "step_limit": 12}
    rows, outcome = finished_at(0.51, teachers=[SEARCH], env_kwargs=pond)
    [result], best = outcome.result["teachers"], max(rows, key=lambda row: row["score"])
    assert (len(rows), best is rows[-1]) == (4, False)
    assert (result["average_return"]["mean"], result["rule_text"]) == (
        best["score"],
        best["rule_text"],
    )
    assert result["search_failures"] == rows[-1]["search_failures"]
    assert "stopped its search in round 4 of 4" in outcome.warnings[0]


def test_sampled_students_get_the_final_test():
    _, outcome = finished_at(0, env="CartPole-v1", test_episodes=3, curve_episodes=0)
    assert min(outcome.result["teachers"][0]["average_return"]["values"]) >= 8
    assert outcome.result["steps"] == 2 * 400
