import json

import numpy as np
import pytest
from gymnasium import spaces

from core.common.errors import InvalidError
from core.data.collector import noise_from
from core.envs.actions import Actions
from core.envs.observations import Observations
from core.envs.spaces import describe
from core.nn.policy import RandomPolicy

OBSERVED = [
    spaces.Box(-np.inf, np.inf, (2, 3)),
    spaces.Discrete(4, start=-2),
    spaces.MultiDiscrete([2, 3], start=[1, 5]),
    spaces.MultiBinary(3),
    spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]),
    spaces.Dict(a=spaces.MultiBinary(2), b=spaces.Tuple([spaces.Discrete(2)])),
    spaces.Dict({2: spaces.Discrete(2), 10: spaces.Box(0, 1, (1,))}),
    spaces.Box(0, 1, (16_384,)),
]
ACTED = [
    spaces.Discrete(3, start=4),
    spaces.MultiDiscrete([2, 5], dtype=np.int32),
    spaces.MultiBinary([2, 2]),
    spaces.Box(np.float32([-1, 0.1]), np.float32([1, 9.7])),
    spaces.Box(0, 9, (2,), np.int16),
    spaces.Box(np.float32([-np.inf, 3, -np.inf]), np.float32([np.inf, np.inf, -2])),
    spaces.Tuple([spaces.Box(0, 1, (2,)), spaces.Discrete(2), spaces.Box(5, 6, ())]),
    spaces.Dict({1: spaces.MultiBinary(2), 0: spaces.Dict(x=spaces.Box(0, 1, (1,)))}),
]


def described(space):
    return json.loads(json.dumps(describe(space)))


def random_rows(actions, count=300, **masks):
    noise = noise_from(np.random.default_rng(0).random((count, actions.size)), actions.parts)
    inputs = {"observation": np.zeros((count, 1), np.float32), **masks}
    return RandomPolicy(actions).act(inputs, noise, np.zeros(count, bool))


@pytest.mark.parametrize("space", OBSERVED, ids=str)
def test_flattening_is_gymnasiums(space):
    space.seed(0)
    observations = Observations(described(space))
    for sample in (space.sample() for _ in range(10)):
        flat = observations.flatten(observations.vector(sample))
        np.testing.assert_allclose(flat, spaces.flatten(space, sample))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("space", ACTED, ids=str)
def test_every_row_is_an_action_of_the_space(space):
    actions = Actions(described(space))
    rows = random_rows(actions)
    assert all(space.contains(action) for action in actions.values(rows))
    assert [len(set(part)) for part in rows.T[: actions.parts]] == actions.counts.tolist()
    assert json.dumps(actions.values(rows, plain=True), allow_nan=False)


def test_bins_are_evenly_spaced():
    actions = Actions(describe(spaces.Box(0, 8, (1,))), bins=5)
    assert np.unique(actions.values(random_rows(actions))).tolist() == [0, 2, 4, 6, 8]


def test_masks_go_end_to_end_over_the_parts_that_are_choices():
    space = spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1, (1,)), spaces.MultiDiscrete([3])])
    actions = Actions(describe(space), bins=4)
    mask = actions.mask(([0, 1], [1, 0, 1]))
    rows = random_rows(actions, action_mask=np.tile(mask, (300, 1)))
    assert [set(part) for part in rows.T] == [{1}, {0, 1, 2, 3}, {0, 2}]


@pytest.mark.parametrize("value", [[3, [0, 0]], [0.5, [0, 0]], [0, [0]], [0, [0, "1"]], [0], None])
def test_a_malformed_observation_is_refused(value):
    with pytest.raises(InvalidError, match="observation"):
        Observations(describe(OBSERVED[4])).parse(value)


@pytest.mark.parametrize("pixel", [256, -1, 0.5])
def test_an_image_must_be_bytes(pixel):
    with pytest.raises(InvalidError, match="from 0 to 255"):
        Observations(describe(spaces.Box(0, 255, (1, 2), np.uint8))).parse([[0, pixel]])


def test_text_may_be_sent_or_left_out():
    observations = Observations(describe(spaces.Dict(n=spaces.Discrete(3), say=spaces.Text(5))))
    assert observations.parse({"n": 2}) == observations.parse({"n": 2, "say": "go"}) == [[2]]


def test_unusable_spaces_are_refused():
    with pytest.raises(InvalidError, match="limit is 16,384"):
        Observations(describe(spaces.Box(0, 1, (16_385,))))
    with pytest.raises(InvalidError, match="only Text"):
        Observations(describe(spaces.Text(5)))
    with pytest.raises(InvalidError, match="Sequence"):
        describe(spaces.Sequence(spaces.Discrete(2)))
    with pytest.raises(InvalidError, match="finite bounds"):
        Actions(describe(OBSERVED[0]), bins=3)
