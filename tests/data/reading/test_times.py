"""Times of day and durations are seconds, whatever holds them."""

from datetime import time, timedelta

import pandas as pd
import pytest

from foldwise.data.reading import Column, ReadOptions, conform, read_frame, read_like, read_table
from foldwise.errors import InputError


def csv(cells):
    return "v;y\n" + "".join(f"{cell};1\n" for cell in cells)


def later(path, column):
    return read_like(path, [column], ReadOptions(), had_header=True, file_columns=["v"]).frame["v"].tolist()


@pytest.mark.parametrize(
    "seconds",
    [
        {"14:05": 50700, "0:00": 0, "09:30:15": 34215},
        {"2:05 PM": 50700, "12:00 am": 0, "12:30\u202fPM": 45000, "9 a.m.": 32400, "11:59:59pm": 86399},
        {"2h 50m": 10200, "45m": 2700, "3h": 10800, "1d2h": 93600, "1 hour, 5 minutes": 3900, "0": 0},
        {"2h": 7200, "45m": 2700},
        {"45 min": 2700, "1.5 h": 5400, "30 sec": 30},
        {"1:02:03": 3723, "100:00:00.5": 360000.5, "-0:00:30": -30},
        {"1:02:03": 3723, "59:30": 3570, "4:05": 245},
        {"1:23.5": 83.5, "2:00": 120},
        {"0 days 01:00:00": 3600, "-1 days +23:00:00": -3600, "1 day, 2:00:00": 93600, "2 days": 172800},
        {"1 days": 86400, "3 days": 259200},
        {"PT1H30M": 5400, "P1DT0H0M5S": 86405},
    ],
    ids=lambda seconds: " ".join(list(seconds)[:2]),
)
def test_text_gives_the_same_seconds_in_training_and_row_by_row(read, write, seconds):
    table = read(csv(seconds))
    assert table.frame["v"].tolist() == list(seconds.values()) and "seconds" in table.notes[-1]
    for cell, value in seconds.items():
        assert later(write(csv([cell])), table.columns[0]) == [value]
        assert conform(pd.DataFrame({"v": [cell]}), table.columns[:1], ReadOptions())["v"][0] == value


@pytest.mark.parametrize(
    ("values", "seconds"),
    [
        ([time(14, 5), time(0, 0), time(9, 30, 15)], [50700, 0, 34215]),
        ([timedelta(hours=1), timedelta(days=2, seconds=5), timedelta(0)], [3600, 172805, 0]),
        ([timedelta(days=2), timedelta(days=3), timedelta(days=5)], [172800, 259200, 432000]),
    ],
)
def test_a_typed_column_reads_from_every_format(tmp_path, workbook, values, seconds):
    frame = pd.DataFrame({"v": values, "y": 1})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "t.csv", index=False)
    typed = [tmp_path / "t.parquet", workbook(data=[["v", "y"], *([value, 1] for value in values)])]
    for table in (read_frame(frame, ReadOptions()), *map(read_table, typed)):
        assert table.frame["v"].tolist() == seconds
        assert conform(frame, table.columns, ReadOptions())["v"].tolist() == seconds
        assert [later(path, table.columns[0]) for path in (*typed, tmp_path / "t.csv")] == [seconds] * 3


@pytest.mark.parametrize(
    "cells",
    [["3d", "5m", "2s"], ["1:2", "16:9"], ["10:75", "3:99"], ["P1M", "P1M2D"], ["2 days", "1 week", "never"]],
)
def test_codes_that_resemble_times_stay_text(read, cells):
    assert read(csv(cells)).frame["v"].tolist() == cells


def test_a_doubtful_time_is_refused(refusal):
    assert "'4:05', which may start with hours or with minutes" in refusal(csv(["1:02:03", "4:05"]))
    assert "line 4, column 'v' has '90' among times" in refusal(csv(["2h 50m", "1h", "90"]))
    assert "data.missing=[soon]" in refusal(csv([*(f"{hour}:05" for hour in range(9)), "soon"]))


def test_gaps_and_categories(read):
    assert read(csv(["14:05", "", "NaT"])).frame["v"].fillna(-1).tolist() == [50700, -1, -1]
    assert read(csv(["14:05"]), categories=("v",)).frame["v"][0] == "14:05"


def test_a_later_duration_takes_the_unit_of_training(write):
    minutes = Column("v", "number", unit="min")
    assert later(write(csv(["90 min", "2h 50m", "5"])), minutes) == [90, 170, 5]
    assert conform(pd.DataFrame({"v": [timedelta(hours=1)]}), [minutes], ReadOptions())["v"][0] == 60


def test_a_model_that_recorded_no_unit_for_its_times(write):
    assert later(write(csv(["14:05"])), Column("v", "text")) == ["14:05"]
    assert later(write(csv(["0 days 01:00:00"])), Column("v", "number")) == [3600]
    with pytest.raises(InputError, match="held numbers in training"):
        later(write(csv(["14:05"])), Column("v", "number"))


def test_a_target_with_few_times_keeps_them_as_labels(write):
    path = write(csv(["09:00", "14:00"]))
    assert read_table(path, verbatim=["v"]).frame["v"].tolist() == ["09:00", "14:00"]
    assert read_table(path, verbatim=["v"], numeric=["v"]).frame["v"].tolist() == [32400, 50400]


def test_a_first_row_of_times_is_data(read):
    assert read("14:05,a\n15:10,b\n16:15,c\n").frame["0"].tolist() == [50700, 54600, 58500]
