import numpy as np
import pytest

from core.agents.queries import act
from core.algorithms import load_agent, parse_job
from core.common.errors import InvalidError
from core.envs.actions import Actions
from core.udrl.log_trainer import LogTrainer
from core.udrl.translation import output_map
from tests.support import logs
from tests.support.training import begun, essence, finish, new_trainer, returns, stored

SMALL = {"hidden_sizes": [16], "gate_size": 16, "batch_size": 64}


def trainer(log, env=None, **params):
    job = {"algorithm": "udrl", "dataset": log.id, "env": env, "params": params}
    return LogTrainer(parse_job(job).prepare(log=log.summary)[0], log)


@pytest.fixture(scope="module")
def tolls(tmp_path_factory):
    return logs.read(tmp_path_factory.mktemp("log"), logs.table())


@pytest.fixture(scope="module")
def unmeasured(tmp_path_factory):
    """Its operators answer at random, so its best returns are all luck."""
    log = logs.read(tmp_path_factory.mktemp("log"), logs.table("Quiz-v0"))
    return log, *finish(trainer(log, batch_size=128))


def test_it_stops_by_itself_and_reports_nothing_as_measured(unmeasured):
    _, outcome, rows = unmeasured
    assert len(rows) == outcome.result["rounds"] < 100
    assert outcome.result["mean_return"] is None
    assert outcome.agents[0].agent.summary()["calibration"] == []


def test_its_best_is_better_than_any_in_the_log(unmeasured):
    log, outcome, _ = unmeasured
    agent = load_agent(outcome.agents[0].agent.snapshot().to_bytes())
    questions = np.linspace(-1, 1, 40)
    replies = act(agent, [{"observation": {"OBS_Question": q}} for q in questions.tolist()], True)
    right = [r["probabilities"][int(q > 0)] for r, q in zip(replies, questions, strict=True)]
    assert 20 * np.mean(right) > log.summary["returns"]["max"]
    assert all(reply["familiar"] and reply["in_range"] for reply in replies)


def test_it_says_what_the_log_does_not_show(unmeasured):
    log, outcome, _ = unmeasured
    agent, spread = outcome.agents[0].agent, log.summary["returns"]
    asked = [([0.5], spread["median"]), ([0.5], spread["max"]), ([3.0], spread["median"])]
    queries = [{"observation": o, "command": {"desired_return": r}} for o, r in asked]
    found = [(reply["familiar"], reply["in_range"]) for reply in act(agent, queries, True)]
    assert found == [(True, True), (True, False), (False, False)]


def test_with_a_simulator_it_is_calibrated_and_meets_returns_and_budgets(tolls):
    measured = trainer(tolls, "Toll-v0", total_steps=8_000, cost={"info": "toll"}, batch_size=128)
    outcome, _ = finish(measured)
    for desired in (12, 24):
        assert returns(outcome, desired).mean() == pytest.approx(desired, rel=0.12)
    frontier = [row for row in outcome.agents[0].agent.facts["calibration"] if row["max_cost"]]
    assert frontier[0]["mean_cost"] < frontier[0]["max_cost"] < frontier[-1]["mean_cost"]
    assert outcome.result["mean_return"] > tolls.summary["returns"]["p90"]


def test_a_job_that_is_resumed_at_any_point_ends_the_same(tolls):
    def new():
        return trainer(tolls, "Toll-v0", total_steps=1_200, rounds=2, **SMALL)

    current, ticks = begun(new()), 0
    while not current.done:
        current.tick()
        if (ticks := ticks + 1) in (20, 50, 100, 130) and not current.done:
            snapshot, current = stored(current.save()), new()
            current.load(snapshot)
    assert ticks > 130
    assert essence(current.outcome()) == essence(finish(new())[0])


def test_a_simulator_trains_it_on_from_where_it_is(unmeasured):
    [parent] = unmeasured[1].agents
    params = {"total_steps": 6_000, "from_agent": parent.id, "obedience_share": 0}
    job = {"algorithm": "udrl", "env": "Quiz-v0", "params": params}
    outcome, rows = finish(new_trainer(job, parent))
    assert rows[0]["achieved_return"] > 13  # random answers earn 10
    assert outcome.result["mean_return"] > 18


def test_an_amount_in_a_log_becomes_the_nearest_choice_or_the_same_amount():
    def box(low, high):
        return Actions({"type": "Box", "shape": [1], "dtype": "float32", "low": low, "high": high})

    ours, outputs = box([10], [30]), np.array([[-1], [0.23], [1]])
    weights, biases = output_map(ours, Actions({"type": "Discrete", "n": 41, "start": 0}))
    assert (outputs @ weights + biases).argmax(1).tolist() == [10, 22, 30]
    weights, biases = output_map(ours, wide := box([0], [200]))
    assert wide.numbers(outputs @ weights + biases).ravel() == pytest.approx([10, 22.3, 30])


@pytest.mark.parametrize(
    ("env", "params", "cause"),
    [
        ("CartPole-v1", {}, "observations are 1 numbers, and the environment's are 4"),
        ("Pour-v0", {}, "among `amounts`"),
        (None, {"total_steps": 5}, "total_steps: it needs an `env`"),
        (None, {"ambition": 2}, "ambition: it has no effect"),
        (None, {"preset": "classic"}, "preset"),
    ],
)
def test_what_does_not_go_with_the_dataset_is_refused(tolls, env, params, cause):
    with pytest.raises(InvalidError, match=cause):
        trainer(tolls, env, **params)
