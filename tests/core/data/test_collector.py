from contextlib import closing
from dataclasses import replace

import numpy as np
import psutil
import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.toy_text import BlackjackEnv

from core.common.errors import EnvError, ProcessLostError
from core.data.collector import Collector, Start
from core.data.evaluation import Evaluation
from core.data.simulators import Setup
from core.data.steps import Recording
from core.envs.actions import Actions
from core.envs.catalogue import Task
from core.envs.observations import Observations
from core.jobs.checkpoints import pack, unpack
from core.nn.policy import RandomPolicy
from core.safety.interventions import Intervention


def setup_of(env="CartPole-v1", **kwargs):
    task = Task(env, kwargs)
    shape = task.shape()
    return Setup(task, Observations(shape.observations), Actions(shape.actions))


def play(setup, seeds, lanes=4, **room):
    evaluation = Evaluation(Collector(setup, lanes))
    evaluation.plan([Start(seed) for seed in seeds])
    while not evaluation.done:
        evaluation.step(RandomPolicy(setup.actions), **room)
    return evaluation.episodes[0]


def record(collector, ticks):
    recording = Recording()
    for tick in range(ticks):
        collector.start({lane: Start(100 * tick + lane) for lane in collector.idle})
        recording.add(collector.step(RandomPolicy(collector.setup.actions)))
    return recording.drain()


def test_an_episode_does_not_depend_on_its_company():
    together = play(setup_of(), range(9))
    assert together == [play(setup_of(), [seed], lanes=1)[0] for seed in range(9)]
    assert len({episode["length"] for episode in together}) > 1


def test_only_episodes_that_are_sure_to_fit_begin():
    assert play(setup_of(), range(9), room=499, longest=500) == []


def test_recorded_steps_replay_exactly():
    setup = setup_of("Pendulum-v1")
    steps, env = record(Collector(setup, 3), 30), setup.task.make()
    observation, _ = env.reset(seed=1)
    for row in np.flatnonzero(steps["lane"] == 1):
        assert (observation == steps["observation"][row]).all()
        observation, reward, *_ = env.step(setup.actions.values(steps["action"][[row]])[0])
        assert reward == steps["reward"][row]


@pytest.mark.parametrize("env", ["LunarLanderContinuous-v3", "Shelf-v0", "Picture-v0"])
def test_a_loaded_collector_goes_on_from_the_middle_of_its_episodes(env):
    first, second = Collector(setup_of(env), 3), Collector(setup_of(env), 3)
    record(first, 71)
    second.load_state_dict(unpack(pack(first.state_dict())))
    np.testing.assert_equal(record(second, 70), record(first, 70))


def test_long_episodes_are_put_out_of_step_once():
    collector, starts = Collector(setup_of("Year-v0"), 4), dict.fromkeys(range(4), Start(0))
    first, later = (collector.staggered(starts, share=2).values() for _ in range(2))
    assert [start.cut for start in (*first, *later)] == [None, 17_520] * 2 + [None] * 4
    collector.start({0: Start(0, cut=2)})
    assert record(collector, 2)["ended"].tolist() == [False, True] + [False] * 6


def test_images_are_recorded_as_bytes():
    camera = record(Collector(setup_of("Picture-v0"), 2), 3)["observation.camera"]
    assert (camera.dtype, camera.shape, camera.max()) == (np.uint8, (6, 12, 12, 3), 200)


@pytest.mark.parametrize("by_method", [False, True])
def test_masks_hold_after_a_teacher_has_gone_back(by_method):
    no_last_item = [[{"weights": [0, 0, 0, 0, 1], "below": 0.5}]]
    back = Intervention(triggers=no_last_item, reset={"back": 1})
    setup = replace(setup_of("Shelf-v0", by_method=by_method), interventions=[back])
    steps = record(Collector(setup, 4), 50)
    assert steps["rescued"].any() and (steps["action_mask"] == steps["observation"]).all()


def test_a_timeout_reward_is_added_and_ends_the_episode():
    steps = record(Collector(replace(setup_of(), episode_limit=3, timeout_reward=-50), 1), 3)
    assert steps["reward"].tolist() == [1, 1, -49]
    assert steps["terminated"].tolist() == [False, False, True]


def test_other_processes_give_the_same_steps_and_their_loss_is_no_fault_of_the_job():
    setup, before = setup_of("LunarLander-v3"), set(psutil.Process().children())
    with closing(Collector(setup, 5, cores=3)) as collector:
        np.testing.assert_equal(record(collector, 150), record(Collector(setup, 5), 150))
        first, _ = set(psutil.Process().children()) - before
        first.kill()
        with pytest.raises(ProcessLostError):
            record(collector, 1)
    assert set(psutil.Process().children()) == before


@pytest.mark.parametrize(
    ("outcome", "message"),
    [
        (None, "raised TypeError"),
        ((np.full(4, np.nan), 1, False, False, {}), "nan in an observation"),
        ((np.zeros(4), np.inf, False, False, {}), "inf in a reward"),
        ((np.zeros(3), 1, False, False, {}), "shape"),
        ((np.zeros(4), 1, False, False, {"action_mask": [0, 0]}), "allows no action"),
        ((np.zeros(4), 1, False, False, {"action_mask": [1, 1, 1]}), "expected 2 flags"),
    ],
)
def test_a_faulty_environment_is_named(monkeypatch, outcome, message):
    monkeypatch.setattr(CartPoleEnv, "step", lambda env, action: outcome)
    with pytest.raises(EnvError, match=message):
        play(setup_of(), [0])


@pytest.mark.parametrize("value", [1_000_000, -1, 0.5])
def test_a_value_outside_its_discrete_space_is_named(monkeypatch, value):
    monkeypatch.setattr(BlackjackEnv, "_get_obs", lambda env: (12, 3, value))
    with pytest.raises(EnvError, match=f"{value} in an observation, outside its Discrete"):
        play(setup_of("Blackjack-v1"), [0])
