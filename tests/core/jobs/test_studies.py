from core.jobs.studies import summary


def teachers(**scores):
    rows = [
        {"teacher": name, "best_student": 1}
        | {"success_rate": {"values": [rate]}, "average_return": {"values": [earned]}}
        for name, (rate, earned) in scores.items()
    ]
    return {"teachers": rows}


def test_an_index_is_not_averaged():
    [row] = summary([({}, teachers(hr=(1, 5)))])
    assert list(row) == ["setting", "teacher", "jobs", "success_rate", "average_return", "best"]


def test_the_best_row_is_marked_for_each_environment():
    rows = summary(
        [
            ({"env": "a"}, teachers(none=(0.2, 9), hr=(1, 4), sr1=(1 - 1e-12, 5))),
            ({"env": "b"}, teachers(none=(0.1, 1), hr=(0, 1))),
        ]
    )
    assert [row["best"] for row in rows] == [False, False, True, True, False]


def test_nothing_is_best_without_a_worse_rival():
    def marks(path, *returns):
        runs = [({path: index}, {"mean_return": x}) for index, x in enumerate(returns)]
        return [row["best"] for row in summary(runs)]

    assert marks("params.learning_rate", -3, -1) == [False, True]
    assert marks("params.learning_rate", 500, 500) == [False, False]
    assert marks("env_kwargs.gravity", -3, -1) == [False, False]
