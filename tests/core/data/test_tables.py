import io

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.common.errors import InvalidError, LimitError
from core.data.logs import files, limits
from core.data.logs.intake import Episodes
from core.envs.actions import Actions
from tests.support.logs import read

CLEAN = """episode,obs_stock,action,reward,terminated
a,1.5,wait,-1200.25,0
a,2,order,3,1
b,-4,order,0.5,0
b,7,wait,1,0
b,8,wait,2,1
"""
HEADER, *ROWS = CLEAN.splitlines()
KEYED = CLEAN.replace("\na", "\n1").replace("\nb", "\n2")
SAVED = {
    "numbers for keys": KEYED.replace("\n1,", "\n2b,"),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "quoted thousands": CLEAN.replace("-1200.25", '"−1,200.25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\nb,7", "\n\n,,,,\n  \nb,7") + "\n\n",
    "title": "\ufeffOrders, May – June\n,,,,\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "flags": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",False\n"),
    "letter case": CLEAN.replace("b,7,wait", "B,7, WAIT").replace("episode", "Episode"),
    "interleaved": "\n".join([HEADER, *(ROWS[i] for i in (0, 2, 3, 1, 4))]),
    "marked by ends": "\n".join(row.partition(",")[2] for row in (HEADER, *ROWS)),
    "one key for all": CLEAN.replace("\nb", "\na"),
    "further columns": CLEAN.replace("\n", ',"a, b"\n'),
}


def essence(log):
    steps, lengths = log.load()
    summary = {key: value for key, value in log.summary.items() if key not in ("format", "columns")}
    return summary, {name: column.tolist() for name, column in steps.items()}, lengths.tolist()


def test_a_clean_table_is_read_as_it_stands(tmp_path):
    summary, steps, lengths = essence(read(tmp_path, CLEAN))
    assert (summary["episodes"], summary["steps"], lengths) == (2, 5, [2, 3])
    assert (summary["returns"]["min"], summary["returns"]["max"]) == (-1197.25, 3.5)
    assert steps["observation"] == [[1.5], [2], [-4], [7], [8]]
    actions = Actions(summary["action_space"]).values(steps["action"], plain=True)
    assert actions == ["wait", "order", "order", "wait", "wait"]
    assert steps["ended"] == steps["final"] == [False, True, False, False, True]


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("block", [48, 2**20])
def test_tables_as_people_save_them_give_the_same_dataset(tmp_path, monkeypatch, form, block):
    clean = essence(read(tmp_path, CLEAN))
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    assert essence(read(tmp_path, SAVED[form])) == clean


def test_parquet_gives_the_same_dataset(tmp_path):
    parquet = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(io.BytesIO(CLEAN.encode())), parquet)
    assert essence(read(tmp_path, parquet.getvalue())) == essence(read(tmp_path, CLEAN))
    with pytest.raises(InvalidError, match="damaged"):
        read(tmp_path, parquet.getvalue()[:-20])


NUMBERED = CLEAN.replace("wait", "0").replace("order", "5")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            "Title\n" + CLEAN.replace("\nb,7", "\n\nb,"),
            "row 7, column 'obs_stock': the cell is empty",
        ),
        (CLEAN.replace("0.5", "n/a"), "row 4, column 'reward': 'n/a' is not a number"),
        (CLEAN.replace("0.5", "nan"), "row 4, column 'reward'"),
        (CLEAN.replace("0.5", '"0,5"'), "row 4, column 'reward'.*decimal mark"),
        (CLEAN.replace("b,7,wait", "b,7,"), "row 5, column 'action': the cell is empty"),
        (NUMBERED.replace("7,0", "7,o"), "row 5, column 'action': 'o'"),
        (KEYED.replace("2,7", "n/a,7"), "row 5, column 'episode': 'n/a' is not a number"),
        (CLEAN.replace("3,1", "3,2"), "row 3, column 'terminated'"),
        (CLEAN.replace("7,wait,", "7,"), "row 5 has 4 cells"),
        (CLEAN.replace("terminated", "reward"), "2 columns are called 'reward'"),
        (CLEAN.replace("reward", "profit"), "no column is called 'reward'.*'profit'"),
        ("obs_a,action,reward\n1,1,1", "no column tells episodes apart"),
        ("episode;obs_a;action;reward\n1;2;1;1.250", "'1.250'.*set `decimal`"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (HEADER, "no steps"),
        ("\n", "empty"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InvalidError, match=cause):
        read(tmp_path, content)


def test_whole_numbers_are_a_choice_or_an_amount_as_the_user_says(tmp_path):
    guessed, told = read(tmp_path, NUMBERED), read(tmp_path, NUMBERED, amounts=" ACTION")
    assert guessed.summary["action_space"]["labels"] == [0, 5]
    assert "taken as a choice" in guessed.summary["notes"][0]
    assert told.summary["action_space"]["type"] == "Box"
    for log in (guessed, told):
        taken = Actions(log.summary["action_space"]).values(log.load()[0]["action"], plain=True)
        assert np.ravel(taken).tolist() == [0, 5, 5, 0, 0]


def test_columns_can_be_named_even_with_commas_in_their_names(tmp_path):
    content = 'Store;"Stock, kg";Week;Size;Lane;Profit\n1;2;3;0,5;x;1.250\n2;2;4;1,5;y;7\n'
    names = {"episode": "store", "observations": "Week,stock, kg", "actions": "size, lane"}
    log = read(tmp_path, content, **names, reward="PROFIT", decimal="Comma")
    steps, _ = log.load()
    assert log.summary["observation_space"]["names"] == ["Week", "Stock, kg"]
    assert steps["reward"].tolist() == [1250, 7]
    taken = Actions(log.summary["action_space"]).values(steps["action"], plain=True)
    assert taken == [(0.5, "x"), (1.5, "y")]


def test_a_log_past_a_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 4)
    with pytest.raises(LimitError, match="limit of 4 steps"):
        read(tmp_path, CLEAN)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1), st.integers(1, 9))
def test_episodes_do_not_depend_on_how_the_steps_are_batched(steps, size):
    expected, open_ones = [], {}
    for key, ends in steps:
        expected.append(open_ones.setdefault(key, max(expected, default=-1) + 1))
        if ends:
            del open_ones[key]
    episodes, found = Episodes(), []
    for first in range(0, len(steps), size):
        keys, ends = np.array(steps[first : first + size]).T
        found += episodes.number({"episode": keys, "terminated": ends, "reward": keys}).tolist()
    assert found == expected
