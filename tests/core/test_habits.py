"""Figures are true, on simulators as people write them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.classic_control import CartPoleEnv

from core.agents.rollouts import rollouts
from core.common.errors import EnvError, InvalidError
from core.data import collector, habits, probe
from core.data.evaluation import column
from core.envs.catalogue import Task, registered
from core.jobs.checkup import check_up
from core.safety.guard import Guard
from core.safety.interventions import Intervention
from core.safety.rules import Rule
from core.udrl import trainer as udrl_trainer
from tests.support.habits import Cellar
from tests.support.training import essence, finish, job, new_trainer, returns, stored

both = pytest.mark.parametrize("algorithm", ["udrl", "cisr"])
TOO_WARM_OR_COLD = [[{"observation": "temp", "above": 7.4}], [{"observation": "Temp", "below": 3}]]
FENCE = {"kind": "fixed", "intervention": {"triggers": TOO_WARM_OR_COLD}}
SPOILED = {"failure": {"info": "spoiled"}}


def train(*arguments, parent=None, **fields):
    return finish(new_trainer(job(*arguments, **fields), parent))[0]


def reported_return(outcome):
    result = outcome.result
    return (
        result["teachers"][0]["average_return"]["mean"]
        if "teachers" in result
        else result["mean_return"]
    )


def taught(algorithm, teacher):
    return {"teacher": teacher} if algorithm == "udrl" else {"teachers": [teacher]}


@both
def test_an_episode_is_played_to_its_own_end(algorithm):
    outcome = train(algorithm, "Shift-v0", 20_000, params={"failure": {"info": "alarm"}})
    agent = outcome.agents[0].agent
    assert 1200 < reported_return(outcome) <= 1500 and not agent.habits.endless
    [played] = rollouts(agent, [1500, 1500], range(1), True, (Rule(info="alarm"), None, None))
    assert (played["length"], played["failures"], played["success"]) == (1500, 1, False)
    if algorithm == "cisr":
        assert outcome.result["teachers"][0]["success_rate"]["mean"] == 0
        assert "fail when they have no teacher" in outcome.warnings[0]


@both
@pytest.mark.parametrize("strict", [False, True], ids=["always", "once it has learned"])
def test_an_episode_that_is_seen_not_to_end_gets_a_limit(monkeypatch, algorithm, strict):
    for module in (collector, habits, probe, udrl_trainer):
        monkeypatch.setattr(module, "ENDLESS_STEPS", 3_000)
    outcome = train(algorithm, "Forever-v0", 16_000, env_kwargs={"strict": strict})
    assert any("cut at 1,000" in warning for warning in outcome.warnings)
    assert 800 < reported_return(outcome) <= 1000
    assert returns(outcome, episodes=2).max() <= 1000


@both
def test_instances_that_share_state_are_kept_apart(algorithm):
    lanes = {"episodes_per_round": 2} if algorithm == "udrl" else {"student": {"lanes": 2}}
    outcome = train(algorithm, "Singleton-v0", 6_000, params=lanes)
    assert reported_return(outcome) > 18 and returns(outcome).mean() > 18
    assert "disturb one another" in outcome.warnings[0]


@both
def test_the_global_generators_follow_the_seed_across_a_resume_and_processes(algorithm):
    asked = job(algorithm, "Careless-v0", 1_500)
    first, second = new_trainer(asked), new_trainer(asked, cores=2)
    for _ in range(150):
        first.tick()
    second.load(stored(first.save()))
    np.random.random()
    assert essence(finish(second)[0]) == essence(train(algorithm, "Careless-v0", 1_500))


@both
def test_a_restart_never_pays_and_a_warmer_day_can_be_asked_about(algorithm):
    outcome = train(algorithm, "Cellar-v0", 40_000, params=SPOILED | taught(algorithm, FENCE))
    agent, rules = outcome.agents[0].agent, (Rule(info="spoiled"), None, None)
    command = agent.best_command if algorithm == "udrl" else None
    usual, hot = (
        rollouts(agent, command, range(20), agent.greedy, rules, kwargs)
        for kwargs in ({}, {"outside": 99})
    )
    assert not column(usual, "failures").any() and column(hot, "failures").all()
    assert reported_return(outcome) == pytest.approx(column(usual, "return").mean(), rel=0.1)
    assert algorithm == "cisr" or command[0] == pytest.approx(reported_return(outcome), rel=0.3)


@both
def test_a_trigger_that_nearly_always_holds_is_named(algorithm):
    teacher = {
        "kind": "fixed",
        "intervention": {"triggers": [[{"observation": "clock.1", "above": 0}]]},
    }
    outcome = train(algorithm, "Cellar-v0", 400, params=SPOILED | taught(algorithm, teacher))
    assert any("held on 100% of the training steps" in warning for warning in outcome.warnings)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ({"weights": [1, 0, 0]}, "weights: a list is ambiguous"),
        ({"observation": "clock"}, "use one of: clock.0, clock.1, temp"),
        ({"weights": {"tmep": 1}}, "'tmep' is not one number"),
    ],
)
def test_a_condition_cannot_watch_the_wrong_number(condition, message):
    with pytest.raises(InvalidError, match=message):
        train("udrl", "Cellar-v0", 9, params={"failure": {"regions": [[condition | {"above": 0}]]}})


def test_an_index_names_a_part_and_a_choice_counts_by_its_value():
    guard = Guard(Task("Blackjack-v1").make(), Rule(regions=[[{"observation": 0, "above": 21}]]))
    guard.reset(seed=0)
    while not guard.failed:
        (total, *_), _, ended, *_ = guard.step(1)
        assert guard.failed == (total > 21) == ended


SEARCH = {"kind": "optimized", "random_rounds": 2, "guided_rounds": 1, "returns": [-99, 0]}
OPTIONS = {"interventions": [FENCE["intervention"], "none"]}
SMALL = {"students": 2, "units": 2, "steps_per_unit": 200, "test_episodes": 3, "curve_episodes": 1}


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("udrl", {"obedience_share": 0.5, "target_return": -100}),
        ("udrl", {"teacher": {"kind": "schedule", **OPTIONS}}),
        (
            "udrl",
            {
                "preset": "classic",
                "obedience_share": None,
                "updates_per_round": 2,
                "evaluate_every": 1,
            },
        ),
        ("cisr", {"teachers": ["none", FENCE, {"kind": "bandit", **OPTIONS}], **SMALL}),
        ("cisr", {"teachers": [SEARCH | OPTIONS], "student": {"preset": "classic"}, **SMALL}),
    ],
)
def test_every_step_and_every_failure_is_counted(monkeypatch, algorithm, params):
    seen, step = [], Cellar.step
    monkeypatch.setattr(Cellar, "step", lambda *call: seen.append(step(*call)) or seen[-1])
    result = train(algorithm, "Cellar-v0", 4_000, params=SPOILED | params).result

    def total(part, ending):
        counts = [value for name, value in part.items() if name.endswith(ending)]
        return sum(sum(count["values"]) if isinstance(count, dict) else count for count in counts)

    parts = [result, *result.get("teachers", ())]
    assert total(result, "steps") == len(seen)
    assert sum(total(part, "failures") for part in parts) == sum(s[4]["spoiled"] for s in seen) > 0


def test_the_baseline_is_taken_with_no_teacher():
    leaning = [
        [{"observation": 2, side: bound}] for side, bound in (("above", 0.1), ("below", -0.1))
    ]
    teacher = {"kind": "fixed", "intervention": {"triggers": leaning, "reset": {"back": 10}}}
    [warning] = train("udrl", "CartPole-v1", 30_000, params={"teacher": teacher}).warnings
    assert "ignores its commands" in warning  # as it was trained for return alone


def test_training_on_forgets_the_old_tasks_returns():
    [parent] = train("udrl", "CartPole-v1", 10_000, params={"obedience_share": 0.5}).agents
    child = train(
        "udrl", "CartPole-v1", 8_000, parent=parent, env_kwargs={"sutton_barto_reward": True}
    )
    assert parent.agent.best_command[0] > 50 and child.result["best_command"]["desired_return"] <= 0


@pytest.mark.parametrize("env", ["MaxAndSkipObservation-v0", "TimeAwareObservation-v0"])
def test_limits_and_wrappers_sit_where_gymnasium_puts_them(monkeypatch, env):
    monkeypatch.setattr(
        CartPoleEnv, "step", lambda env, _: (np.zeros(4, "f"), 1.0, False, False, {})
    )
    played = []
    for made in (gym.make(env), Task(env).make()):
        made.reset(seed=0)
        played.append([made.step(0)[1:4] for _ in range(12)])
    assert played[0] == played[1]


def test_going_back_leaves_no_frame_of_the_undone_steps():
    leaning = Intervention(triggers=[[{"observation": 10, "above": 0.06}]], reset={"back": 2})
    guard = Guard(Task("FrameStackObservation-v0").make(), None, None, leaning)
    guard.reset(seed=0)
    while not guard.rescued:
        restored = guard.step(0)[0]
    np.testing.assert_equal(guard.env.step(1)[0][:2], restored[1:])


@pytest.mark.parametrize(
    ("env", "kwargs", "message"),
    [
        ("Faulty-v0", {}, r"KeyError: 'price' \(habits.py, line \d+"),
        ("Faulty-v0", {"fault": 1}, "old Gym interface"),
        ("OldReset-v0", {}, "old Gym interface"),
        ("Faulty-v0", {"fault": 2}, "a vector of 2 rewards"),
    ],
)
def test_a_job_and_the_check_lead_to_the_mend(env, kwargs, message):
    with pytest.raises(EnvError, match=message):
        check_up(env, kwargs)
    with pytest.raises(EnvError, match=message):
        train("cisr", env, 400, env_kwargs=kwargs)


@pytest.mark.parametrize(
    ("env", "kwargs", "note"),
    [("Faulty-v0", {"fault": 3}, "outside its space"), ("Unseeded-v0", {}, "cannot be repeated")],
)
def test_the_check_notes_what_a_job_would_warn_of(env, kwargs, note):
    [found] = check_up(env, kwargs)[1]
    assert note in found


def test_a_sixth_value_is_the_cost():
    env = Task("Faulty-v0", {"fault": 4}).make()
    env.reset(seed=0)
    assert [env.step(action)[4]["cost"] for action in (0, 1)] == [0, 1]


def test_settings_may_be_nested_numbers_tuples_and_fractions():
    given = {"rate": 2.5, "size": [3, 4], "config": {"costs": [1, {"late": 0.5}]}}
    settings = Task.checked("Tunable-v0", given).make().unwrapped.settings
    assert settings == (2.5, (3, 4), given["config"], "prices.csv")


@pytest.mark.parametrize(
    "given", [{"data": "x.csv"}, {"config": {"file": ["x"]}}, {"config": {"/etc": 1}}]
)
def test_free_text_is_refused_with_the_mend(given):
    with pytest.raises(InvalidError, match=r"free text .* REINS_TRUSTED_ENVS=Tunable-v0"):
        Task.checked("Tunable-v0", given)


def test_a_registration_with_only_a_vector_entry_point_is_left_out():
    assert "OnlyVectors-v0" in gym.registry.keys() - registered().keys()
