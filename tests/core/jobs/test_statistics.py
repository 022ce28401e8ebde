import pytest

from core.jobs.statistics import summarise


def test_the_interval_is_students():
    summary = summarise([1, 2, None, 3, float("nan")])
    assert (summary["mean"], summary["std"]) == (2, 1)
    assert summary["ci95"] == pytest.approx([-0.484, 4.484], abs=1e-3)
    assert summary["values"] == [1, 2, None, 3, None]


def test_one_value_has_no_spread():
    assert summarise([5]) == {"mean": 5, "std": None, "ci95": [None, None], "values": [5]}


def test_an_interval_keeps_to_what_its_figure_can_be():
    assert summarise([0.9, 1, 0.1], "success_rate")["ci95"] == [0, 1]
    assert summarise([0, 0, 9], "training_failures")["ci95"][0] == 0
    assert summarise([0, 0, 9], "average_return")["ci95"][0] < 0
