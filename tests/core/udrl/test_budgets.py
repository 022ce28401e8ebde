from dataclasses import replace

import numpy as np
import pytest

from core.agents.queries import act
from core.agents.rollouts import rollouts
from core.common.errors import InvalidError
from core.data.evaluation import column
from core.safety.rules import Rule
from core.udrl.trainer import UdrlTrainer
from tests.support.training import begun, essence, finish, stored

TOLL = {"info": "toll"}


@pytest.fixture(scope="module")
def agent(train):
    return train("Toll-v0", total_steps=40_000, cost=TOLL)[0].agents[0].agent


def played(agent, budget):
    [command] = agent.complete(np.array([[None, None, budget]], float)).tolist()
    episodes = rollouts(agent, command, range(48), agent.greedy, (None, None, Rule(**TOLL)))
    return column(episodes, "return").mean(), column(episodes, "cost")


def test_one_agent_keeps_each_budget_and_earns_more_with_more(agent):
    earned = []
    for budget in (8, 16, 28):
        mean_return, costs = played(agent, budget)
        assert (costs <= budget).mean() >= 0.9
        assert agent.seen_to_do(None, None, budget)
        # It saves its tolls for the questions that pay best.
        assert (mean_return - 0.1 * (20 - costs.mean() / 2)) / costs.mean() > 1.05
        earned.append(mean_return)
    assert earned[0] + 4 < earned[1] < earned[2] - 4 < played(agent, None)[0] - 8


def test_a_budget_that_cannot_be_kept_is_out_of_range_and_it_spends_the_least(agent):
    assert not agent.seen_to_do(None, None, -1)
    assert played(agent, -1)[1].mean() < 0.5


def test_a_budget_alone_asks_for_more_than_was_earned_within_one(prepare):
    learner = begun(UdrlTrainer(prepare("Toll-v0", cost=TOLL))).learner
    learner.commands.note([0, 20], earned=10, length=20, lower=False, failed=False)
    learner.budgets.note(5, spent=4, earned=30, length=20)
    assert (learner.frontier(8)[:, 0] > 30).all()


def test_the_budget_runs_down_through_queries(agent):
    query = {"observation": [0.5], "command": {"max_cost": 10}, "last_reward": 1}
    assert act(agent, [query | {"last_cost": 2}])[0]["command"]["max_cost"] == 8
    assert act(agent, [query | {"command": None}])[0]["command"]["max_cost"] is None
    with pytest.raises(InvalidError, match="last_cost"):
        act(agent, [query])


@pytest.mark.parametrize("params", [{}, {"preset": "classic", "rounds": 2, "updates_per_round": 5}])
def test_a_job_with_a_cost_resumes_to_the_same_frontier(prepare, params):
    spec = prepare("Toll-v0", total_steps=3_000, cost=TOLL, **params)
    first, second = UdrlTrainer(spec), UdrlTrainer(spec)
    while not first.begun or first.metrics.rounds < 1 + 5 * (not params):
        first.tick()
    second.load(stored(first.save()))
    outcome = finish(first)[0]
    assert essence(outcome) == essence(finish(second)[0])
    assert outcome.agents[0].agent.facts["calibration"][-1]["within_budget"] is not None


def test_a_cost_key_that_never_appears_is_an_error(train):
    with pytest.raises(InvalidError, match=r"no info had the key 'tolls'.*'lane', 'toll'"):
        train("Toll-v0", cost={"info": "tolls"})


def test_where_a_lower_command_is_the_best_the_promises_follow_it(agent):
    pairs = [(0, 0), (50, 50), (100, 100), (150, 20)]
    rows = [
        {"desired_return": asked, "desired_horizon": 20, "mean_return": earned}
        | {"std_return": 1, "episodes": 10}
        for asked, earned in pairs
    ]
    best = {"desired_return": 100, "desired_horizon": 20}
    odd = replace(agent, facts={"calibration": rows, "best_command": best})
    assert [odd.seen_to_do(asked, None) for asked in (25, 75, 100, 150)] == [True] * 3 + [False]
