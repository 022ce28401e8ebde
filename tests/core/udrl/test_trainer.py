import json
import tracemalloc

import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from core.common.snapshot import Snapshot
from core.learning.network import DivergedError
from core.safety.interventions import NONE
from core.udrl import limits
from core.udrl.agent import UdrlAgent
from core.udrl.arena import Arena
from core.udrl.champion import Champion
from core.udrl.trainer import UdrlTrainer

TINY = {"hidden_sizes": [8], "evaluate_every": 2, "evaluation_episodes": 3}
JOBS = {
    "fast": {"total_steps": 9_000, "calibration_share": 0.4, "episode_limit": 40},
    "classic": {"preset": "classic", "rounds": 3, "updates_per_round": 9, "total_steps": 6_000},
    "teacher": {"env": "reins/FrozenLake-v0", "teacher": "back:2", "total_steps": 6_000},
    "box2d": {"env": "LunarLander-v3", "total_steps": 7_000, "episode_limit": 100},
}


def stored(snapshot):
    return Snapshot.from_bytes(snapshot.to_bytes())


def essence(outcome):
    agent = outcome.agents[0].agent
    weights = {name: array.tobytes() for name, array in agent.weights.items()}
    return outcome.result | {"agent_id": None}, agent.facts, weights


@pytest.mark.parametrize("name", JOBS)
def test_resuming_at_every_boundary_changes_nothing(prepare, train, monkeypatch, name):
    # Small portions put boundaries inside every stage.
    monkeypatch.setattr(limits, "MOST_ENVS", 14)
    monkeypatch.setattr(limits, "PRODUCTS_AT_ONCE", 6e7 if name != "classic" else 1e7)
    undisturbed, expected_rows = train(**JOBS[name], **TINY)
    spec = prepare(**JOBS[name], **TINY)
    trainer, rows, stages = UdrlTrainer(spec), [], set()
    while not trainer.done:
        rows += trainer.step()
        stages.add(trainer.state.stage)
        checkpoint, trainer = stored(trainer.save()), UdrlTrainer(spec)
        trainer.load(checkpoint)
    assert rows == expected_rows and json.dumps(rows, allow_nan=False)
    assert essence(trainer.outcome()) == essence(undisturbed)
    if name == "fast":
        assert stages == {"practise", "fit", "evaluate", "probe", "calibrate", "done"}


def test_the_seed_settles_the_result(train):
    first, again, other = (train(total_steps=4_000, seed=seed)[0] for seed in (1, 1, 2))
    assert essence(first) == essence(again) != essence(other)


@pytest.mark.parametrize("preset", ["fast", "classic"])
def test_steps_counts_every_step_and_keeps_to_the_budget(train, monkeypatch, preset):
    taken, step = [], CartPoleEnv.step
    monkeypatch.setattr(CartPoleEnv, "step", lambda *call: taken.append(1) or step(*call))
    outcome, _ = train(preset=preset, total_steps=3_000, batch_size=16, **TINY)
    assert 2_000 < outcome.result["steps"] == len(taken) <= 3_000


def test_the_smallest_budget_still_gives_an_agent(train, returns):
    assert returns(train(total_steps=1)[0]).min() > 0


@pytest.mark.parametrize("preset", ["fast", "classic"])
def test_a_stored_agent_answers_alike_and_can_be_trained_on(train, preset):
    trained = train(preset=preset, total_steps=6_000, batch_size=16, **TINY)[0].agents[0]
    restored = UdrlAgent.restore(stored(trained.agent.snapshot()))
    numbers, commands = np.float32([[0, 0.1, 0, 1e18]]), np.array([[1e12, 1]])
    odds = restored.probabilities(numbers, commands)
    assert odds.sum() == pytest.approx(1)
    assert (odds == trained.agent.probabilities(numbers, commands)).all()
    parent = type(trained)(restored, stored(trained.experience))
    child = train(parent=parent, total_steps=2_000, batch_size=16)[0].agents[0].agent
    assert child.weights.keys() == restored.weights.keys()


def test_a_diverged_network_says_so(prepare):
    trainer = UdrlTrainer(prepare(preset="classic", **TINY))
    trainer.recipe.network.weights["policy.1.weight"][:] = 1e38
    with pytest.raises(DivergedError, match="learning_rate"), np.errstate(all="ignore"):
        trainer.step()


def test_cut_and_delayed_rewards(prepare):
    spec = prepare(episode_limit=4, timeout_reward=-50, delayed_reward=True)
    agent, one = UdrlTrainer(spec).recipe.agent, np.ones(1, int)
    episodes = Arena(spec, 500).practise(agent, np.array([[9.0, 3]]), one > 0, one, NONE)
    assert episodes.steps["reward"].tolist() == [0, 0, 0, -46]
    assert episodes.steps["command"].tolist() == [[9, 3], [9, 2], [9, 1], [9, 1]]


def test_the_remaining_return_is_capped(prepare):
    agent = UdrlTrainer(prepare(preset="classic", return_cap=10)).recipe.agent
    left = agent.advance(np.array([[9.0, 5], [9, 1]]), np.array([-4, 2]))
    assert left.tolist() == [[10, 4], [7, 1]]


@pytest.mark.parametrize(("last", "kept"), [(10, True), (99, False)])
def test_an_earlier_agent_is_kept_only_after_a_clear_fall(last, kept):
    champion, rng = Champion(), np.random.default_rng(0)
    for score in [100] * 20 + [last] * 5:
        champion.consider({"w": np.array(score)}, rng.normal(score, 10, 8), np.zeros(0), [0])
    assert champion.beats_the_latest == kept
    assert not kept or champion.weights["w"] == 100


def test_the_memory_estimate_covers_a_job(prepare):
    spec = prepare(total_steps=4_000, hidden_sizes=[700, 700], replay_ratio=0.5)
    tracemalloc.start()
    trainer = UdrlTrainer(spec)
    while not trainer.done:
        trainer.step()
    trainer.save().to_bytes()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < spec.memory_bytes() < 3 * peak
