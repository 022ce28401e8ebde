import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.envs.lake.env import Lake
from core.envs.lake.maps import RandomMap, parse_map

ROWS = ["SFF", "FHF", "FFG"]


@pytest.mark.parametrize(
    "written",
    [
        ROWS,
        "SFF\nFHF\nFFG",
        "\n\n  sff\r\n  fhf\r\n  ffg\r\n\r\n",
        "\ufeffS F F\nF\tH F\nF F G\n",
        ["", "s f f", "FHF\r", "ffG", " "],
    ],
)
def test_a_map_is_the_same_however_it_is_written(written):
    assert parse_map(written) == ROWS


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (["SF", "FX", "FG"], "row 1, column 1"),
        (["SFF", "FF", "FFG"], "row 1, column 2"),
        (["FF", "FG"], "no start"),
        (["SF", "FF"], "no goal"),
        (" \n", "empty"),
        (["S" + "F" * 127 + "G"], "128 × 128"),
        ([["S", "G"]], "list of rows"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(written, message):
    with pytest.raises(ValueError, match=message):
        parse_map(written)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(size=st.integers(3, 24), seed=st.integers(0, 2**32 - 1), holes=st.floats(0, 0.4))
def test_a_random_map_is_solvable_and_has_its_share_of_holes(size, seed, holes):
    rows = RandomMap(size=size, seed=seed, holes=holes).rows()
    lake = Lake(parse_map(rows))
    assert np.isfinite(lake.distances(lake.starts, lake.ends)[lake.goals]).all()
    assert -1e-5 <= lake.holes.sum() - holes * size**2 < 1


def test_the_seed_settles_a_random_map():
    first, again, other = (RandomMap(size=12, seed=seed).rows() for seed in (1, 1, 2))
    assert first == again != other
