import pytest
import torch

from core.agents.rollouts import rollouts
from core.data.evaluation import column
from core.udrl.trainer import UdrlTrainer
from tests.support.training import begun, finish, returns

SMALL = {"hidden_sizes": [32, 32]}


@pytest.mark.parametrize("segments", ["to_end", "any"])
def test_classic_learns_the_toy_task(train, segments):
    settings = {"warm_up_episodes": 200, "rounds": 2, "updates_per_round": 300, "batch_size": 64}
    scales = {"return_scale": 1, "horizon_scale": 1, "learning_rate": 0.01, "total_steps": 2000}
    outcome, _ = train("Toy-v0", preset="classic", segments=segments, **settings, **scales, **SMALL)
    known = [(0, 1, 1, 1), (0, 1, 2, 0), (1, -1, 1, 2)]  # state, return, horizon, action
    if segments == "any":
        known.append((0, 2, 1, 0))
    table = torch.tensor(known).float()
    answers = outcome.agents[0].agent.policy(
        {"observation": table[:, :1], "command": table[:, 1:3]}
    )
    assert (answers.log_probability(table[:, 3:]).exp() > 0.9).all()


def test_a_continuous_amount_is_commanded(train):
    outcome, _ = train("Pour-v0", total_steps=100_000)
    assert returns(outcome).mean() >= 19 and outcome.warnings == []
    for desired in (5, 12):
        assert returns(outcome, desired).mean() == pytest.approx(desired, abs=1.5)


def test_a_return_and_a_horizon_are_met_apart_from_each_other(train):
    outcome, _ = train("Errand-v0", total_steps=40_000, obedience_start=0.2, **SMALL)
    agent = outcome.agents[0].agent
    for command in ([14, 16], [14, 30], [6, 30]):
        played = rollouts(agent, command, range(16), agent.greedy)
        assert column(played, "return").mean() == pytest.approx(command[0], abs=2.5)
        assert column(played, "length").mean() == pytest.approx(command[1], abs=5)
    assert returns(outcome).mean() > 15.9


def test_a_target_stops_the_job_and_no_obedience_is_claimed(train):
    outcome, _ = train(target_return=475)
    assert outcome.result["target_reached"] and outcome.result["steps"] < 150_000
    assert returns(outcome).mean() >= 475
    assert not outcome.agents[0].agent.seen_to_do(200, None)
    assert "ignores its commands" in outcome.warnings[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"env_kwargs": {"pay": 1e-4}},
        {"env_kwargs": {"box": True}},
        {"env_kwargs": {"pay": 1e5}},
        {"delayed_reward": True},
    ],
    ids=["tiny rewards", "box", "huge rewards", "delayed"],
)
def test_nested_spaces_and_any_scale(train, settings):
    outcome, _ = train(
        "Echo-v0", total_steps=12_000, obedience_share=0, learning_rate=0.004, **SMALL, **settings
    )
    assert returns(outcome).mean() > 4.2 * settings.get("env_kwargs", {}).get("pay", 1)


def test_curiosity_finds_a_sparse_reward(train):
    outcome, _ = train("MountainCar-v0", total_steps=60_000, obedience_share=0)
    assert returns(outcome).mean() > -190


def test_scouts_find_a_reward_that_lies_beyond_a_cost(train):
    outcome, _ = train("MountainCarContinuous-v0", total_steps=50_000, obedience_share=0)
    assert returns(outcome, episodes=4).mean() > 90


def test_a_teacher_prevents_failures(train):
    lake = {
        "env": "reins/FrozenLake-v0",
        "env_kwargs": {"map": ["SFFFG", "FFFFF", "FFFFF", "FFHFF"]},
    }
    guarded, rows = train(**lake, teacher="sr1", total_steps=20_000, **SMALL)
    alone, _ = train(**lake, total_steps=3_000, **SMALL)
    assert guarded.result["training_failures"] == 0 < alone.result["training_failures"]
    assert rows[0]["rescues"] > 0
    assert (returns(guarded) > 0).mean() >= 0.9


def test_a_schedule_changes_the_intervention(train):
    lake = {"env": "reins/FrozenLake-v0", "total_steps": 10_000, **SMALL}
    _, rows = train(**lake, teacher={"kind": "schedule", "interventions": ["hr", "none"]})
    assert rows[0]["rescues"] > 0 == rows[0]["training_failures"]
    assert rows[-1]["rescues"] == 0 < rows[-1]["training_failures"]


def test_training_on_starts_where_the_parent_left_off(train):
    parent, first_rows = train(total_steps=20_000, obedience_share=0, **SMALL)
    _, rows = train(parent=parent.agents[0], total_steps=5_000, seed=1)
    now, then = (
        next(filter(None, (row["achieved_return"] for row in r))) for r in (rows, first_rows)
    )
    assert now > 3 * then


def test_learning_nothing_and_missing_the_target_are_reported(train):
    outcome, _ = train("Echo-v0", env_kwargs={"pay": 0}, total_steps=4_000, target_return=1)
    assert "learned nothing" in outcome.warnings[0] and "budget ran out" in outcome.warnings[1]
    assert outcome.result["training_failures"] is None


@pytest.mark.parametrize("seed", range(3))
def test_the_baseline_of_a_short_noisy_task_is_near_what_random_actions_earn(prepare, seed):
    trainer = begun(UdrlTrainer(prepare("Blackjack-v1", seed=seed, total_steps=10_000, **SMALL)))
    trainer.finishing = True
    finish(trainer)
    baseline = trainer.calibrator.returns("baseline")
    assert len(baseline) > 50 and baseline.mean() == pytest.approx(-0.39, abs=0.3)
