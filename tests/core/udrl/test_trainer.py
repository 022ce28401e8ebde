import json

import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from core.algorithms import load_trained
from core.common.errors import DivergedError
from core.udrl.trainer import UdrlTrainer
from tests.support.training import begun, essence, finish, returns, stored

TINY = {"hidden_sizes": [8], "evaluate_every": 4, "evaluation_episodes": 3}
JOBS = {
    "fast": {"total_steps": 5_000, "calibration_share": 0.4, "episode_limit": 40},
    "classic": {"preset": "classic", "rounds": 4, "updates_per_round": 9, "total_steps": 4_000},
    "teacher": {"env": "reins/FrozenLake-v0", "teacher": "back:2", "total_steps": 2_000},
    "box2d": {"env": "LunarLanderContinuous-v3", "total_steps": 1_500, "delayed_reward": True},
    "masked": {"env": "Shelf-v0", "total_steps": 1_500, "episode_limit": 5},
}


@pytest.mark.parametrize("name", JOBS)
def test_resuming_in_every_stage_changes_nothing(prepare, train, name):
    undisturbed, expected_rows = train(**JOBS[name], **TINY)
    spec = prepare(**JOBS[name], **TINY)
    trainer, rows, stages = UdrlTrainer(spec), [], set()
    while not trainer.done:
        rows.append(trainer.tick())
        stage = trainer.calibrator.stage if trainer.stage == "measure" else trainer.stage
        if trainer.begun and (len(rows) % 67 == 0 or stage not in stages):
            stages.add(stage)
            checkpoint, trainer = stored(trainer.save()), UdrlTrainer(spec)
            trainer.load(checkpoint)
    assert [row for row in rows if row] == expected_rows and json.dumps(rows, allow_nan=False)
    assert essence(trainer.outcome()) == essence(undisturbed)
    if name == "fast":
        assert stages >= {"collect", "learn", "check", "baseline", "choose", "calibrate", "score"}


def test_the_seed_settles_the_result(train):
    first, again, other = (train(total_steps=1_500, seed=seed)[0] for seed in (1, 1, 2))
    assert essence(first) == essence(again) != essence(other)


@pytest.mark.parametrize("preset", ["fast", "classic"])
def test_steps_counts_every_step_and_keeps_to_the_budget(train, monkeypatch, preset):
    taken, step = [], CartPoleEnv.step
    monkeypatch.setattr(CartPoleEnv, "step", lambda *call: taken.append(1) or step(*call))
    few = {"updates_per_round": 5} if preset == "classic" else {}
    outcome, _ = train(preset=preset, total_steps=6_000, **few, **TINY)
    assert 4_000 < outcome.result["steps"] == len(taken) <= 6_000


@pytest.mark.parametrize("preset", ["fast", "classic"])
def test_the_smallest_budget_still_gives_an_agent(train, preset):
    assert returns(train(preset=preset, total_steps=1, batch_size=16)[0]).min() > 0


@pytest.mark.parametrize("preset", ["fast", "classic"])
@pytest.mark.parametrize("env", ["Panel-v0", "Picture-v0", "Shelf-v0"])
def test_a_stored_agent_plays_alike_and_can_be_trained_on(train, preset, env):
    small = {"batch_size": 16, "episode_limit": 20} | ({"rounds": 1} if preset == "classic" else {})
    outcome, _ = train(env, preset=preset, total_steps=800, **small, **TINY)
    [trained], played = outcome.agents, returns(outcome)
    data = (part.to_bytes() for part in (trained.agent.snapshot(), trained.experience))
    outcome.agents[0] = parent = load_trained(trained.id, *data)
    assert (returns(outcome) == played).all()
    child = train(env, parent, total_steps=400, **small)[0].agents[0].agent
    assert child.snapshot().tensors.keys() == parent.agent.snapshot().tensors.keys()


def test_a_diverged_network_says_so(prepare):
    trainer = UdrlTrainer(prepare(preset="classic", **TINY))
    while trainer.stage == "collect":
        trainer.tick()
    trainer.agent.policy.layers[-1].weight.data[:] = np.inf
    with pytest.raises(DivergedError, match="learning_rate"):
        finish(trainer)


def test_a_delayed_command_keeps_its_return(prepare):
    learner = begun(UdrlTrainer(prepare(episode_limit=4, delayed_reward=True))).learner
    commands = np.array([learner.collect(0, 0, 999)["command"][0] for _ in range(3)])
    assert len(set(commands[:, 0])) == 1 and commands[1, 1] == commands[0, 1] - 1


def test_the_remaining_return_is_capped(prepare):
    agent = UdrlTrainer(prepare(preset="classic", return_cap=10)).agent
    assert [agent.advance([9, 5], -4, 0), agent.advance([9, 1], 2, 0)] == [(10, 4), (7, 1)]


@pytest.mark.parametrize("preset", ["fast", "classic"])
def test_a_job_told_to_finish_measures_the_agent_that_it_has(prepare, preset):
    trainer = begun(UdrlTrainer(prepare(preset=preset, total_steps=10**6, batch_size=16, **TINY)))
    trainer.finishing = True
    outcome, rows = finish(trainer)
    assert len(rows) == 1 and outcome.result["steps"] < 20_000
    assert outcome.result["mean_return"] == outcome.agents[0].agent.facts["mean_return"] > 8
