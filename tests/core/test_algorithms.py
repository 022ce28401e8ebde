"""What holds for both algorithms."""

import numpy as np
import pytest

from core.algorithms import parse_job
from tests.support.training import essence, finish, job, new_trainer, returns

both = pytest.mark.parametrize("algorithm", ["udrl", "cisr"])


@both
@pytest.mark.parametrize(
    ("env", "steps", "enough"),
    [
        ("Panel-v0", 30_000, 18),
        ("Wide-v0", 8_000, 18),
        ("Picture-v0", 8_000, 18),
    ],
)
def test_every_kind_of_action_and_observation_is_learned(algorithm, env, steps, enough):
    outcome, _ = finish(new_trainer(job(algorithm, env, steps)))
    assert returns(outcome).mean() >= enough


@both
def test_masks_are_honoured_and_the_agent_can_do_without_them(algorithm):
    outcome, _ = finish(new_trainer(job(algorithm, "Shelf-v0", 8_000)))
    assert returns(outcome, episodes=100).mean() > 6  # the best is 6.4, and random gets 4
    shelves = 1 - np.eye(5, dtype=np.float32)
    inputs = {"observation": shelves, "command": np.full((5, 2), 7, np.float32)}
    taken = outcome.agents[0].agent.policy.act(
        inputs, np.zeros((5, 1), np.float32), np.ones(5, bool)
    )
    assert (taken[:, 0] != np.arange(5)).all()


@both
def test_the_better_way_of_acting_is_found(algorithm):
    timid = {"ambition": 0.1} if algorithm == "udrl" else {}
    [half_trained] = finish(new_trainer(job(algorithm, "Quiz-v0", 6_000, params=timid)))[0].agents
    assert half_trained.agent.greedy


@both
def test_a_year_long_episode_is_learned_from_before_it_ends(algorithm):
    trainer = new_trainer(job(algorithm, "Year-v0", 200_000))
    while trainer.progress < 0.05:
        trainer.tick()
    if algorithm == "udrl":
        collector = trainer.learner.collector
    else:
        collector = trainer.teaching.cohort.world.collector
    assert collector.lengths.max() < 35_040
    assert collector.returns.sum() > 0.6 * collector.lengths.sum()


@both
def test_two_cores_give_the_same_agent_as_one(algorithm):
    asked = job(algorithm, "Pendulum-v1", 2_000)
    (one, rows), (two, rows_again) = (finish(new_trainer(asked, cores=n)) for n in (1, 2))
    assert essence(one) == essence(two) and rows == rows_again


@both
def test_the_job_says_that_text_is_left_out(algorithm):
    warnings = parse_job(job(algorithm, "Picture-v0", 99)).prepare()[1]
    assert "The observation's 'hint' is text, so the agent does not see it." in warnings
