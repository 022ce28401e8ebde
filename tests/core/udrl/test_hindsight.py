import numpy as np
import pytest

from core.episodes import Stretch
from core.safety.interventions import NONE
from core.udrl.arena import Arena
from core.udrl.commands import Repertoire
from core.udrl.credit import Credit
from core.udrl.exploration import stuck
from core.udrl.imagined import with_commands_met
from core.udrl.trainer import UdrlTrainer


def practice(spec, count, agent=None, at_top=True):
    agent = agent or UdrlTrainer(spec).recipe.agent
    commands, at_top = np.tile([0.0, 100], (count, 1)), np.broadcast_to(at_top, count).copy()
    return agent, Arena(spec, 1000).practise(agent, commands, at_top, np.arange(count), NONE)


def test_a_delayed_return_is_traced_to_the_steps_that_earned_it(prepare):
    _, plain = practice(prepare("LunarLander-v3", episode_limit=47), 400)
    agent, delayed = practice(prepare("LunarLander-v3", episode_limit=47, delayed_reward=True), 400)
    assert delayed.returns == pytest.approx(plain.returns)
    credit = Credit(agent)
    credit.add(delayed)
    spread = credit.spread(delayed)
    assert np.add.reduceat(spread, delayed.starts) == pytest.approx(delayed.returns)
    before_the_end = np.setdiff1d(np.arange(len(spread)), delayed.ends - 1)
    assert np.corrcoef(spread[before_the_end], plain.steps["reward"][before_the_end])[0, 1] > 0.7


def test_commands_met_ask_for_no_more_time_than_was_taken(prepare):
    _, episodes = practice(prepare(), 20)
    owed, horizon = with_commands_met(episodes, np.random.default_rng(0)).steps["command"].T
    left = np.concatenate([np.arange(length, 0, -1) for length in episodes.lengths])
    assert ((horizon >= 1) & (horizon <= left)).all()
    assert (abs(owed - left) < 0.2 * np.repeat(episodes.returns, episodes.lengths)).all()


@pytest.mark.parametrize(("env", "hurried"), [("CartPole-v1", False), ("Taxi-v4", True)])
def test_time_costs_only_where_the_better_episodes_are_the_quicker(prepare, env, hurried):
    repertoire = Repertoire(200)
    episodes = practice(prepare(env), 200)[1]
    repertoire.add(episodes.take(episodes.lengths.argsort()[:32]))
    assert (repertoire.step_worth > 0) == hurried


def test_the_specialist_alone_plays_the_top_episodes(prepare):
    spec = prepare()
    recipe = UdrlTrainer(spec).recipe
    recipe.behaviour.specialise()
    weights = recipe.agent.weights
    weights["policy.2.bias"][0], weights["specialist.2.bias"][1] = 50, 50
    weights["chooser.1.bias"][:] = -50
    _, episodes = practice(spec, 4, recipe.agent, at_top=[True, False, True, False])
    at_top = np.repeat(episodes.each["at_top"], episodes.lengths)
    assert len(episodes) == 4 and (episodes.steps["choice"][:, 0] == at_top).all()


def test_held_back_rewards_do_not_tell_who_is_stuck(prepare):
    agent = UdrlTrainer(prepare(delayed_reward=True)).recipe.agent
    still, moved = np.zeros(4), np.ones(4)
    lately = Stretch(
        48, np.arange(2), np.array([48, 0]), np.stack([still] * 2), np.stack([still, moved])
    )
    assert stuck(agent, np.full((2, 2), 100), np.ones(2, bool), lately).tolist() == [True, False]


@pytest.mark.parametrize(
    ("middle", "horizons"), [(900, [900, 900, 200]), (150, [100, 150, 200])], ids=["slow", "quick"]
)
def test_returns_below_one_that_takes_long_get_as_much_time(middle, horizons):
    repertoire = Repertoire(1000)
    repertoire.highest = 200
    kinds = [[0, 0, 100, 0], [100, 100, middle, 0], [200, 200, 200, 1]]
    repertoire.history = np.repeat(kinds, 8, 0).astype(float)
    assert repertoire.ladder(3)[:, 1].tolist() == horizons


def test_a_restart_is_no_ending_when_rewards_are_delayed(prepare):
    spec = prepare("reins/FrozenLake-v0", teacher="hr", delayed_reward=True)
    trainer, count = UdrlTrainer(spec), 20
    commands, at_top = np.tile([0.0, 100], (count, 1)), np.ones(count, bool)
    restart = trainer.teacher.options[0]
    episodes = trainer.arena.practise(
        trainer.recipe.agent, commands, at_top, np.arange(count), restart
    )
    restarted = episodes.steps["rescued"][episodes.ends - 1]
    assert restarted.any() and (episodes.each["over"] == ~restarted).all()
