import numpy as np
import pytest

from core.data.collector import Start
from core.data.steps import Recording
from core.udrl import calibration
from core.udrl.classic import ReplayBuffer
from core.udrl.commands import Commands
from core.udrl.trainer import UdrlTrainer
from tests.support.training import begun


def test_a_delayed_return_is_traced_to_the_steps_that_earned_it(prepare):
    trainer = begun(UdrlTrainer(prepare("LunarLander-v3", episode_limit=47, delayed_reward=True)))
    collector, recording, paid = trainer.learner.collector, Recording(), 0
    for tick in range(47 * 25):
        collector.start({lane: Start(100 * tick + lane, [0, 9]) for lane in collector.idle})
        recording.add(collector.step(trainer.agent.policy))
        if tick % 235 == 99:  # rounds that end in the middle of episodes
            steps = recording.drain()
            true, held_back = steps["reward"], steps["return"] * steps["ended"]
            spread = trainer.learner.credit.spread(steps | {"reward": held_back}, collector.inputs)
            paid += 1
    going = ~steps["ended"]
    assert paid == 5 and np.corrcoef(spread[going], true[going])[0, 1] > 0.7


def test_the_buffer_keeps_the_best_episodes_and_labels_steps_with_what_followed():
    buffer = ReplayBuffer(2)
    buffer.add({"reward": np.array([1.0, 2, -9, 4, 8, 16])}, np.array([2, 1, 3]))
    buffer.add({"reward": np.array([-1.0])}, np.array([1]))
    batch = buffer.segments(np.random.default_rng(0), 200, to_end=True)
    labelled = {tuple(row) for row in np.column_stack([batch["reward"], batch["command"]])}
    assert labelled == {(1, 3, 2), (2, 2, 1), (4, 28, 3), (8, 24, 2), (16, 16, 1)}


def test_a_return_gets_the_time_in_which_it_was_met():
    commands = Commands(lambda: 1000)
    commands.baseline = 0
    for _ in range(8):
        commands.note([0, 100], 0, 100, lower=True, failed=False)
        commands.note([100, 900], 100, 900, lower=True, failed=False)
        commands.note([100, 50], 0, 50, lower=True, failed=False)
        commands.note([210, 200], 200, 200, lower=False, failed=False)
    assert commands.ladder(3).tolist() == [[0, 100], [100, 900], [200, 200]]


@pytest.mark.parametrize(("lower_mean", "best"), [(91, 100), (120, 50)])
def test_a_lower_command_is_best_only_if_it_clearly_earns_more(lower_mean, best):
    rungs, noise = [(50, lower_mean), (100, 90)], [-10, 10] * 5
    episodes = [{"command": [d, 9], "return": mean + luck} for d, mean in rungs for luck in noise]
    assert calibration.best_command(episodes, [100, 9]) == [best, 9]


def test_the_score_is_from_episodes_that_did_not_pick_the_command():
    lucky, fresh = ([{"command": [5, 9], "return": earned, "length": 9}] for earned in (99, 4))
    facts = calibration.summarise(lucky, fresh)
    assert facts["mean_return"] == facts["calibration"][0]["mean_return"] == 4
