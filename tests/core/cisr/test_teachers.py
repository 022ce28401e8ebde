import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from core.cisr.spec import CisrJob
from core.cisr.teacher.curricula import Feedback, curriculum
from core.cisr.teacher.kinds import Bandit, Switching, teacher
from core.common.errors import InvalidError
from core.common.model import explain
from tests.core.cisr.running import LAKE, fixed, leaning, prepare, train


def picked(given, react, units=11):
    """The interventions that one student gets, when `react` gives its (return, excess) in each."""
    policy = curriculum(given, 1, units, np.random.default_rng(0))
    picks, feedback, names = np.zeros(1, int), (0, 0), []
    for unit in range(units):
        picks = policy.choose(unit, picks, Feedback(*np.array([feedback]).T))
        names.append(given.options[picks[0]].label)
        feedback = react(unit, names[-1])
    return names


def test_incremental_follows_the_published_runs():
    names = picked(teacher("incremental:2", 11), lambda unit, name: (0, 0))
    assert names == [f"back:{x}" for x in (1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4)]


def test_a_rule_moves_on_only_when_both_thresholds_are_met():
    switches = [{"min_return": -0.1, "max_excess": 0}, {"min_return": 3, "max_excess": 0.05}]
    rule = Switching(interventions=["sr2", "sr1", "hr"], switches=switches)
    feedback = [(2, 0), (4, 0.1), (3, 0.05), (9, 0), (0, 1)]
    assert picked(rule, lambda unit, name: feedback[unit], 5) == ["sr1"] * 3 + ["hr"] * 2


def test_the_bandit_tries_each_and_then_follows_the_largest_change():
    bandit = Bandit(interventions=["sr2", "sr1", "hr"])
    names = picked(bandit, lambda unit, name: (-1.0 - unit if name == "sr1" else 0.1, 0))
    assert sorted(names[:3]) == ["hr", "sr1", "sr2"] and set(names[3:]) == {"sr1"}


def test_labels_are_unique():
    own = [{"distance": 1, "allowance": allowance} for allowance in (0, 0.5)]
    teachers = ["hr", "HR", {"kind": "schedule", "interventions": own}]
    rows, _ = train(teachers=teachers, students=1, units=2, steps_per_unit=8)
    assert [row["teacher"] for row in rows[::2]] == ["hr", "hr #2", "schedule"]
    assert [row["intervention"] for row in rows[-2:]] == ["restart at 1", "restart at 1 #2"]


@pytest.mark.parametrize(
    "params",
    [
        {"teachers": [" Back : 6", {"Kind": "OPTIMIZED "}, fixed(distance=2, reset=" Restart")]},
        {"env": "LunarLander-v3", "student": {"preset": "Classic", "epochs": 3}},
        {"env": "CartPole-v1", "teachers": [fixed(triggers=leaning([1, 0, 0, 0], 2))]},
    ],
)
def test_a_prepared_job_survives_storage_and_a_second_preparation(params):
    job, warnings = prepare(**params)
    stored = CisrJob.model_validate(job.model_dump(mode="json"))
    assert stored.prepare() == (job, warnings)


def test_given_settings_win_over_the_presets():
    student = prepare("LunarLander-v3", student={"preset": "classic", "epochs": 3})[
        0
    ].params.student
    assert (student.epochs, student.hidden, student.bonus) == (3, [20, 20], 0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("bak:6", "teachers.0: 'bak:6' is not known; use none, hr,"),
        ("back:0", "teachers.0: write back:X with a whole number X from 1"),
        (6, "teachers.0: give a name, or an object whose `kind`"),
        (fixed(distance=1, reset={"back": 0}), "teachers.0.intervention.reset.back: "),
        (fixed(distance=1, reset="soft"), "teachers.0.intervention.reset: 'soft' is not known"),
        (fixed(), "teachers.0.intervention: it would never step in"),
        (fixed(triggers=[[{"weights": [1]}]]), "teachers.0.intervention.triggers.0.0: a condition"),
        ({"kind": "rule", "interventions": ["hr", "sr1"], "switches": []}, "teachers.0: give one"),
    ],
)
def test_a_bad_teacher_gets_one_fault_that_names_its_field(given, message):
    with pytest.raises(ValidationError) as caught:
        prepare(teachers=[given])
    assert caught.value.error_count() == 1
    assert explain(caught.value.errors()).startswith(f"params.{message}")


@pytest.mark.parametrize(
    ("env", "params", "field"),
    [
        ("CartPole-v1", {"teachers": ["bandit"]}, "params.teachers.0.interventions"),
        ("CartPole-v1", {"failure": {"regions": leaning([1], 1)}}, "params.failure.regions.0.0"),
        (LAKE, {"steps_per_unit": 1}, "params.steps_per_unit"),
        (LAKE, {"student": {"hidden": [512] * 4, "minibatches": 128}}, "params.student: one epoch"),
    ],
)
def test_what_does_not_suit_the_environment_is_refused(env, params, field):
    with pytest.raises(InvalidError, match=field):
        prepare(env, **params)


def test_the_apis_share_imports_no_heavy_library():
    code = "import sys, core.cisr.spec, core.cisr.agent, core.cisr.playground; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "sklearn", "scipy"} & set(loaded)
