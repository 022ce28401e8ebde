import pytest
from pydantic import ValidationError

from core.common.errors import InvalidError
from core.udrl.spec import UdrlJob


def test_the_classic_lander_has_the_articles_settings(prepare):
    params = prepare("lunarlander-v3", preset=" Classic ", last_few=50).params
    assert (params.rounds, params.batch_size, params.last_few) == (700, 768, 50)
    assert (params.episode_limit, params.timeout_reward, params.return_cap) == (300, -50, 250)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
@pytest.mark.parametrize("preset", ["fast", "classic"])
def test_a_prepared_job_can_be_submitted_again(prepare, env, preset):
    job = prepare(env, preset=preset)
    assert UdrlJob.model_validate_json(job.model_dump_json()).prepare()[0].params == job.params


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"last_few": 5}, "params.last_few: the fast preset has no such"),
        ({"preset": "classic", "discount": 0.9}, "params.discount: the classic preset"),
        ({"action_bins": 5}, "params.action_bins: .* Box"),
        ({"rescue_penalty": 1}, "params.rescue_penalty: .* teacher"),
        ({"hidden_sizes": [1024] * 6}, "params.hidden_sizes: .* limit"),
        ({"teacher": "hr"}, "params.teacher: .* lakes"),
        ({"failure": {"regions": [[{"weights": [1], "above": 0}]]}}, "params.failure"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(prepare, params, message):
    with pytest.raises(InvalidError, match=message):
        prepare(**params)


@pytest.mark.parametrize(
    "params", [{"total_steps": 0}, {"hidden_sizes": []}, {"target_return": "nan"}, {"typo": 1}]
)
def test_a_value_out_of_bounds_is_refused(prepare, params):
    with pytest.raises(ValidationError, match=next(iter(params))):
        prepare(**params)


def test_training_on_keeps_the_parents_structure(prepare, train):
    parent = train(preset="classic", hidden_sizes=[8], total_steps=1)[0].agents[0]
    params = prepare(parent=parent).params
    assert (params.preset, params.hidden_sizes) == ("classic", [8])
    with pytest.raises(InvalidError, match=r"params\.hidden_sizes"):
        prepare(parent=parent, hidden_sizes=[16])
    with pytest.raises(InvalidError, match="other spaces"):
        prepare("Acrobot-v1", parent)
