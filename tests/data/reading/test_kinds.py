import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from foldwise.data.reading import Column, ReadOptions, read_table


def csv(cells):
    return "v;y\n" + "".join(f"{cell};1\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["1e-3", "+2", ".5", "5."], {}, [0.001, 2, 0.5, 5]),
        (["\u22121.5", "(2.5)", "3.5-", "\uff14"], {}, [-1.5, -2.5, -3.5, 4]),
        (["1\u00a0234.5", "1'000"], {}, [1234.5, 1000]),
        (["2,6", "-1,5e2", "3"], {"decimal": ","}, [2.6, -150, 3]),
        (["2.6", "1.234"], {"decimal": ","}, [2.6, 1.234]),
        (["1,234.5", "12,34,567"], {"thousands": ","}, [1234.5, 1234567]),
        (["1.234,5", "1.200"], {"thousands": "."}, [1234.5, 1200]),
        (["39.1 mm", "40 mm", "41"], {}, [39.1, 40, 41]),
        (["$3.50", "-$4"], {}, [3.5, -4]),
        (["5%", "6%"], {}, [5, 6]),
        (["05", "1.5"], {}, [5, 1.5]),
    ],
)
def test_numbers(read, cells, options, numbers):
    values = read(csv(cells), **options).frame["v"]
    assert (values.dtype, values.tolist()) == (np.float64, numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["9007199254740993", "9007199254740992"],
        ["2WD", "4WD"],
        ["1 year", "2 years", "3 years", "10+ years"],
        ["None", "good", "poor"],
        ["a", "b", "c", "1"],
        ["18.00.00", "10.00.00"],
        ["2011-12", "2012-13"],
    ],
)
def test_text_that_resembles_something_else(read, cells):
    values = read(csv(cells)).frame["v"]
    assert (values.dtype, values.tolist()) == ("str", cells)


def test_one_value_has_one_spelling(read):
    cells = ["TRUE", "False", "e\u0301", "\u00e9", "a\u00a0b", "7.0", "x"]
    assert read(csv(cells)).frame["v"].tolist() == ["true", "false", "é", "é", "a b", "7", "x"]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (csv(["", ""]), "has no values"),
        (csv(["1.5 kg", "2 kg"]), "without its 'kg'"),
        ("Date,y\n43831,1\n43832,2\n", "spreadsheet's day counts"),
        ("when,y\n43831,1\n43832,2\n", "spreadsheet's day counts"),
        ("Date,y\n20200131,1\n20200201,2\n", "data.dates=%Y%m%d"),
    ],
)
def test_suspicious_columns_get_a_note(read, text, note):
    assert note in " ".join(read(text).notes)


@pytest.mark.parametrize(
    ("cells", "options", "parts"),
    [
        (["1", "2", "abc"], {}, ["line 4", "'abc'", "data.missing=[abc]", "data.categories=[v]"]),
        (["1", "-", "3"], {"missing": ("-200",)}, ["data.missing=[-200,-]"]),
        (["n.d."] * 20 + list("123456"), {}, ["line 2", "data.missing=[n.d.]"]),
        (["1", "-inf"], {}, ["line 3", "'-inf', which is infinite"]),
        (["1", "1e999"], {}, ["'1e999', which is infinite"]),
        (["1,234", "12"], {}, ["data.decimal=, ", "data.thousands=, "]),
        (["1.234", "12"], {"decimal": ","}, ["data.decimal=. ", "data.thousands=. "]),
        (["1,5", "2,5", "3.5"], {"decimal": ","}, ["line 4", "'3.5'"]),
        (["1", "2", "NA"], {"missing": ()}, ["'NA'"]),
        (["01/02/2020", "03/04/2020"], {}, ["line 2", "data.dates=day_first", "data.dates=month_first"]),
        (["24/01/31", "24/02/01"], {}, ["data.dates=day_first", "data.dates=%y/%m/%d"]),
        (["13/02/2020", "14/02/2020", "02/15/2020"], {}, ["line 4", "not a date when read day first"]),
        (["2020-01-01", "2020-13-01"], {}, ["line 3", "'2020-13-01'"]),
        (["2020-01-01", "soon"], {}, ["data.missing=[soon]"]),
    ],
)
def test_a_bad_value_is_reported_with_a_fix(refusal, cells, options, parts):
    message = refusal(csv(cells), **options)
    assert [part for part in parts if part not in message] == []


def test_the_suggested_settings_fix_a_word_among_numbers(read):
    assert read(csv(["1", "2", "abc"]), missing=("abc",)).frame["v"].isna().tolist() == [False, False, True]
    assert read(csv(["1", "2", "abc"]), categories=("v",)).frame["v"].tolist() == ["1", "2", "abc"]


@pytest.mark.parametrize(
    ("cells", "options", "missing"),
    [
        (["1", "", "NA", "?", "None", "#DIV/0!"], {}, {"": 1, "NA": 1, "?": 1, "None": 1, "#DIV/0!": 1}),
        (["ZA", "NA", "None", "?"], {}, {"NA": 1, "?": 1}),
        (["ZA", "NA", "?"], {"not_missing": ("NA",)}, {"?": 1}),
        (["ZA", "NA", "?", ""], {"missing": ()}, {"": 1}),
        (["1,5", "-200", "-200,0", "NA"], {"missing": ("-200",), "decimal": ","}, {"-200": 2, "NA": 1}),
        (["1", "-200.0"], {"missing": ("-200",), "categories": ("v",)}, {"-200": 1}),
        (["1", "inf"], {"missing": ("inf",)}, {"inf": 1}),
    ],
)
def test_missing_values_are_counted_by_spelling(read, cells, options, missing):
    table = read(csv(cells), **options)
    assert table.columns[0].missing == missing
    assert table.frame["v"].isna().sum() == sum(missing.values())


@pytest.mark.parametrize(
    ("cell", "dates", "time"),
    [
        ("2024-01-31", None, "2024-01-31"),
        ("2024/1/31 8:05", None, "2024-01-31 08:05"),
        ("31.01.2024", None, "2024-01-31"),
        ("1/31/24 1:05 PM", None, "2024-01-31 13:05"),
        ("31 Jan 2024", None, "2024-01-31"),
        ("January 31st, 2024", None, "2024-01-31"),
        ("2024-01-31T08:00:00.25Z", None, "2024-01-31 08:00:00.25"),
        ("2024-01-31 08:00:00+0530", None, "2024-01-31 02:30"),
        ("01/02/2024", "day_first", "2024-02-01"),
        ("01/02/99", "month_first", "1999-01-02"),
        ("20240131", "%Y%m%d", "2024-01-31"),
    ],
)
def test_dates(read, cell, dates, time):
    frame = read(csv([cell, ""]), dates=dates).frame
    assert frame.dtypes.tolist() == ["datetime64[us]", np.float64]
    assert frame["v"].tolist() == [pd.Timestamp(time), pd.NaT]


def test_dropped_columns_cause_no_error(write):
    path = write("a,b,c,y\n1,01/02/2020,inf,1\n2,03/04/2020,1,2\nx,,2,3\n")
    for table in (read_table(path, skip=["a", "b", "c", "other"]), read_table(path, only=["y", "other"])):
        assert [column.kind for column in table.columns] == ["text", "text", "text", "number"]
        assert table.frame["c"].tolist() == ["inf", "1", "2"]


def test_verbatim_keeps_the_spelling(write):
    table = read_table(write("y,x\n +1 ,1\n1.0,2\n-1,3\n"), verbatim=["y", "other"])
    assert table.frame["y"].tolist() == [1, 1, -1]
    assert {name: cells.tolist() for name, cells in table.verbatim.items()} == {"y": ["+1", "1.0", "-1"]}


def test_columns_survive_json(write):
    columns = read_table(write("a,b,c\n5%,31/01/2020,x\nNA,,-1\n"), ReadOptions(categories=("c",))).columns
    assert columns == (
        Column("a", "number", {"NA": 1}, unit="%"),
        Column("b", "date", {"": 1}, dates="day_first", century=1970),
        Column("c", "text"),
    )
    assert tuple(Column(**json.loads(json.dumps(asdict(column)))) for column in columns) == columns
