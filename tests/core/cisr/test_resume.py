import pytest
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.toy_text import FrozenLakeEnv

from core.cisr.trainer import CisrTrainer
from core.common.errors import EnvError
from core.common.snapshot import Snapshot
from tests.core.cisr.running import fixed, leaning, prepare, train
from tests.support.training import essence

SEARCH = {"kind": "optimized", "random_rounds": 2, "guided_rounds": 1, "students_per_round": 1}
SAMPLED = {"students": 2, "units": 2, "test_episodes": 3, "curve_episodes": 1}
SMALL = {"hidden": [8], "lanes": 2, "horizon": 80, "epochs": 2}
JOBS = {
    "lake": {
        "teachers": ["bandit", SEARCH, "incremental:0"],
        "students": 2,
        "units": 3,
        "steps_per_unit": 400,
        "student": {"horizon": 50, "epochs": 2},
    },
    "cohorts": {
        "students": 21,
        "units": 2,
        "steps_per_unit": 100,
        "student": {"preset": "classic", "picture": False},
    },
    "back": {
        "env": "CartPole-v1",
        "teachers": [fixed(triggers=leaning([0, 0, 1, 0], 0.1), reset={"back": 5})],
        "steps_per_unit": 320,
        "student": SMALL,
        **SAMPLED,
    },
    "box2d": {
        "env": "LunarLanderContinuous-v3",
        "steps_per_unit": 160,
        "student": SMALL | {"episode_limit": 70},
        **SAMPLED,
    },
    "image": {"env": "Picture-v0", "steps_per_unit": 160, "student": SMALL, **SAMPLED},
    "table": {"env": "FrozenLake-v1", "steps_per_unit": 160, "student": SMALL, **SAMPLED},
}


def finish(job, crashing):
    stride = 1 if "reins/" in job.env else 61  # elsewhere, a tick is one step of each lane
    trainer, rows, progress = CisrTrainer(job, None), [], [0.0]
    while not trainer.done:
        rows.append(trainer.tick())
        if crashing and trainer.begun and (len(rows) % stride == 0 or rows[-1]):
            stored, trainer = trainer.save().to_bytes(), CisrTrainer(job, None)
            trainer.load(Snapshot.from_bytes(stored))
        progress.append(trainer.progress)
    assert progress == sorted(progress) and progress[-1] == 1
    return rows, essence(trainer.outcome())


@pytest.mark.parametrize("name", JOBS)
def test_a_run_resumed_again_and_again_equals_an_undisturbed_one(name):
    job, _ = prepare(**JOBS[name])
    assert finish(job, crashing=True) == finish(job, crashing=False)


def test_the_seed_settles_the_result_whichever_teachers_come_along():
    def success(seed, *teachers):
        _, outcome = train(seed=seed, teachers=teachers, students=2, units=1, steps_per_unit=2000)
        return outcome.result["teachers"][-1]["success_rate"]

    assert success(0, "sr1") == success(0, "hr", "back:1") != success(1, "sr1")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda env, action: 1 / 0, "ZeroDivisionError"),
        (lambda env, action: (env.state, float("nan"), False, False, {}), "a reward"),
        (lambda env, action: (env.state * float("inf"), 1.0, False, False, {}), "an observation"),
        (lambda env, action: (env.state[:2], 1.0, False, False, {}), "ValueError"),
    ],
)
def test_a_faulty_environment_fails_the_job_with_the_cause(monkeypatch, step, cause):
    monkeypatch.setattr(CartPoleEnv, "step", step)
    with pytest.raises(EnvError, match=cause):
        train("CartPole-v1", students=1)


def test_a_state_outside_its_space_fails_the_job(monkeypatch):
    monkeypatch.setattr(FrozenLakeEnv, "step", lambda env, action: (-1, 0.0, False, False, {}))
    with pytest.raises(EnvError, match="outside its Discrete space"):
        train("FrozenLake-v1", students=1)
