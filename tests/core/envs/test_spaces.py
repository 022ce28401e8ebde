import numpy as np
import pytest
from gymnasium import spaces

from core.common.errors import InvalidError
from core.envs.spaces import Actions, Observations, describe

OBSERVED = [
    spaces.Box(-np.inf, np.inf, (2, 3)),
    spaces.Discrete(4, start=-2),
    spaces.MultiDiscrete([2, 3], start=[1, 5]),
    spaces.MultiBinary(3),
    spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]),
    spaces.Dict(a=spaces.MultiBinary(2), b=spaces.Tuple([spaces.Discrete(2)])),
]
ACTED = [
    spaces.Discrete(3, start=4),
    spaces.MultiDiscrete([2, 5]),
    spaces.Box(np.float32([-1, 0]), np.float32([1, 9])),
]


@pytest.mark.parametrize("space", OBSERVED, ids=str)
def test_features_are_gymnasiums_flattening(space):
    space.seed(0)
    observations, samples = Observations(describe(space)), [space.sample() for _ in range(10)]
    features = observations.features(np, observations.stack(samples))
    assert features.dtype == np.float32
    np.testing.assert_allclose(features, [spaces.flatten(space, sample) for sample in samples])


@pytest.mark.parametrize("space", ACTED, ids=str)
def test_every_choice_is_an_action_of_the_space(space):
    actions, rng = Actions(describe(space), bins=5), np.random.default_rng(0)
    odds = actions.probabilities(np, np.zeros((300, actions.width), np.float32))
    choices = actions.choose(odds, rng.random((300, actions.parts)))
    assert all(space.contains(action) for action in actions.values(choices))
    assert [len(set(part)) for part in choices.T] == actions.counts.tolist()


@pytest.mark.parametrize("value", [[3, [0, 0]], [0.5, [0, 0]], [0, [0]], [0, [0, "1"]], [0], None])
def test_a_malformed_observation_is_refused(value):
    with pytest.raises(InvalidError, match="observation"):
        Observations(describe(OBSERVED[4])).parse(value)


def test_unusable_spaces_are_refused():
    with pytest.raises(InvalidError, match="image"):
        describe(spaces.Box(0, 255, (8, 8, 3), np.uint8))
    with pytest.raises(InvalidError, match="Text"):
        describe(spaces.Text(5))
    with pytest.raises(InvalidError, match="finite bounds"):
        Actions(describe(OBSERVED[0]))
