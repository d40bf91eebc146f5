import csv

import numpy as np
import pandas as pd
import pytest

from foldwise.data.writing import write_table
from foldwise.errors import InputError

FORMULAS = [
    "=1+1",
    "+A1",
    "-2+3",
    "@SUM(A1)",
    " =1",
    "\t1",
    "\r1",
    '=HYPERLINK("x","y")',
    "-cmd|x",
    "\uff1d1",
    "=1\n2",
]
PLAIN = [
    "-1",
    "+1",
    "-1.5e-3",
    "-5%",
    "+",
    "-",
    "--",
    "+/-",
    "<=50K",
    "a=b",
    'say "hi", twice',
    "a;=1",
    "é\nb",
]


def written(frame, tmp_path):
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_formulas_are_defused_and_labels_are_not(tmp_path, dtype):
    rows = written(pd.DataFrame({"=name": [*FORMULAS, *PLAIN, None]}, dtype=dtype), tmp_path)
    assert [row[0] for row in rows] == ["'=name", *(f"'{text}" for text in FORMULAS), *PLAIN, ""]


def test_floats_round_trip(tmp_path):
    random = np.random.default_rng(0)
    numbers = [*(random.normal(size=1000) * 10.0 ** random.integers(-300, 300, 1000)), 2.0, -np.inf]
    assert [float(row[0]) for row in written(pd.DataFrame({"x": numbers}), tmp_path)[1:]] == numbers


def test_each_type_is_spelled_plainly(tmp_path):
    columns = {
        "float": [2.0, np.nan],
        "id": pd.array([2**62 + 1, None]),
        "flag": [True, False],
        "time": pd.to_datetime(["2024-01-31 08:00", None]),
        "list": [["a", "b"], []],
        "mixed": [-1, "=x"],
        0: [None, None],
    }
    assert written(pd.DataFrame(columns), tmp_path) == [
        ["float", "id", "flag", "time", "list", "mixed", "0"],
        ["2.0", str(2**62 + 1), "true", "2024-01-31 08:00:00", '["a", "b"]', "-1", ""],
        ["", "", "false", "", "[]", "'=x", ""],
    ]


def test_a_frame_without_rows_keeps_its_header(tmp_path):
    assert written(pd.DataFrame({"a": [], "b": []}), tmp_path) == [["a", "b"]]


def test_parquet_is_exact(tmp_path):
    frame = pd.DataFrame({"=name": FORMULAS, "x": np.linspace(0, 1, len(FORMULAS))})
    write_table(frame, tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame, check_exact=True)


def test_a_bad_destination_is_refused_and_leaves_nothing(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=r"\.csv or \.parquet"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "out.xlsx")
    with pytest.raises(InputError, match="Cannot write"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "folder.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["folder.csv"]
