from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box

from core.data.collector import Start
from core.data.steps import Recording
from core.envs.actions import Actions
from core.envs.spaces import describe
from core.udrl import calibration
from core.udrl.commands import Commands
from core.udrl.hindsight import ReplayBuffer
from core.udrl.lessons import within_bounds
from core.udrl.trainer import UdrlTrainer
from tests.support.training import begun

NO_RULES = SimpleNamespace(failure=None, cost=None)


def episode(desired, earned, length=100):
    return {"command": [desired, length], "return": earned, "length": length, "cost": 0}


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
    buffer = ReplayBuffer()
    buffer.keep_best({"reward": np.array([1.0, 2, -9, 4, 8, 16])}, np.array([2, 1, 3]), 2)
    buffer.keep_best({"reward": np.array([-1.0])}, np.array([1]), 2)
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
    assert commands.ladder(4).tolist() == [[0, 100], [100, 900], [200, 200], [216, 200]]


@pytest.mark.parametrize(("lower_mean", "best"), [(91, 100), (120, 50)])
def test_a_lower_command_is_best_only_if_it_clearly_earns_more(lower_mean, best):
    rungs, noise = [(50, lower_mean), (100, 90)], [-10, 10] * 5
    episodes = [{"command": [d, 9], "return": mean + luck} for d, mean in rungs for luck in noise]
    assert calibration.best_command(episodes, [100, 9]) == [best, 9]


def test_the_score_is_from_episodes_that_did_not_pick_the_command():
    facts = calibration.summarise([episode(5, 99)], [episode(5, 4)], NO_RULES)
    assert facts["mean_return"] == facts["calibration"][0]["mean_return"] == 4


def test_a_horizon_is_not_taken_from_a_needless_failure():
    commands = Commands(lambda: 1000)
    commands.note([50, 1000], 0, 1000, lower=True, failed=False)
    for _ in range(8):
        commands.note([210, 200], 200, 200, lower=False, failed=False)
        commands.note([100, 900], 90, 900, lower=True, failed=False)
        commands.note([100, 80], 100, 80, lower=True, failed=True)
    commands.baseline = 0
    assert commands.ladder(4)[1].tolist() == [100, 900]


def facts_of(*rungs):
    """Each rung is a command's return, and those of its episodes. The last is the best."""
    *lower, best = ([episode(desired, each) for each in returns] for desired, returns in rungs)
    return calibration.summarise([each for rung in lower for each in rung], best, NO_RULES)


@pytest.mark.parametrize(
    ("desired", "horizon", "met"),
    [
        (None, None, True),
        (10, None, True),
        (10, 108, True),
        (10, 130, False),
        (-30, None, False),  # below the ladder
        (30, None, False),  # beside a rung that was missed
        (60, None, False),  # met on average, but only by luck
        (90, None, True),
        (100, None, False),  # what it earns at best, but not when it gives up its luck
        (130, None, False),  # the best command, which is more than it earns
    ],
)
def test_a_command_is_in_range_only_where_calibration_met_it(prepare, desired, horizon, met):
    agent = UdrlTrainer(prepare()).agent
    rungs = (0, [1, 3]), (20, [19, 21]), (40, [70, 72]), (60, [20, 100]), (80, [79, 83])
    agent.facts |= facts_of(*rungs, (130, [99, 101]))
    assert agent.seen_to_do(desired, horizon) is met


@pytest.mark.parametrize(("earned", "warned"), [(30, False), (90, True)])
def test_an_agent_that_ignores_its_commands_says_so(earned, warned):
    facts = facts_of((20, [earned]), (100, [100])) | {"budgeted": False}
    found = calibration.warnings(facts, np.array([100.0]), np.array([0.0]))
    assert ["ignores its commands" in each for each in found] == [True] * warned


def test_a_mean_is_kept_only_within_the_bounds_that_there_are():
    low, high = np.float32([[0, -np.inf, 0], [200, np.inf, np.inf]])
    actions = Actions(describe(Box(low, high)))
    means = torch.tensor([[-5.0] * 3, [5.0] * 3])
    assert within_bounds(means, actions).tolist() == [[-1, -5, -1], [1, 5, 5]]


def test_a_horizon_that_was_not_met_is_out_of_range(prepare):
    agent = UdrlTrainer(prepare()).agent
    agent.facts |= facts_of((0, [0, 0]), (20, [20, 20]), (110, [100, 100]))
    for row in agent.facts["calibration"]:
        row["mean_length"] = 60
    assert agent.seen_to_do(10, None) and not agent.seen_to_do(10, 100)


def test_an_episodes_seed_fits_in_a_signed_32_bit_number(prepare):
    learner = begun(UdrlTrainer(prepare())).learner
    learner.collect(0, 0, 999)
    assert all(0 <= start.seed < 2**31 for start in learner.collector.starts)
