"""Reading as training did: `read_like` and `conform`."""

import subprocess
import sys
from datetime import date

import numpy as np
import pandas as pd
import pytest

from foldwise.data.reading import Column, ReadOptions, conform, read_like, read_table
from foldwise.errors import InputError

TRAINING = "code,day,size,y\nA1,31/01/2020,1.5,a\nB2,01/02/2020,2.5,b\n"
EXPECTED = {"code": ["12"], "day": [pd.Timestamp("2020-04-03")], "size": [3.5]}
COLUMNS = [Column("code", "text"), Column("day", "date", dates="day_first"), Column("size", "number")]


@pytest.fixture
def like(write):
    """Train on one file, with its last column as the target, then read another."""

    def like(new, name="new.csv", training=TRAINING, later=None, **options):
        table = read_table(write(training), ReadOptions(**options))
        return read_like(
            write(new, name) if isinstance(new, str | bytes) else new,
            table.columns[:-1],
            ReadOptions(**options | (later or {})),
            had_header=table.has_header,
            file_columns=list(table.frame),
            verbatim=["id"],
        )

    return like


@pytest.mark.parametrize(
    ("new", "name"),
    [
        ("code,day,size\n12,03/04/2020,3.5\n", "new.csv"),
        ("size;other;other;day;code\n3.5;inf;x;2020-04-03;12.0\n", "new.csv"),
        ("New cases\n\ncode,day,size,y\n12,03/04/2020,3.5,\n", "new.csv"),
        ('{"size": "3.5", "day": "03/04/2020", "code": 12}', "new.jsonl"),
    ],
)
def test_columns_are_read_as_in_training(like, new, name):
    assert like(new, name).frame.to_dict("list") == EXPECTED


def test_columns_without_values_keep_their_types(like):
    table = like("id,code,day,size\n007,,NA,?\n")
    assert table.frame.dtypes.tolist() == ["str", "datetime64[us]", np.float64]
    assert table.frame.isna().all(axis=None)
    assert table.verbatim["id"].tolist() == ["007"]


def test_one_column(like):
    assert like("town\nNew York\n", training="town,y\nOslo,1\nRome,2\n").frame["town"].tolist() == [
        "New York"
    ]
    assert like("2020\n2020\n7\n", training="2020,y\n1,1\n", header=True).frame["2020"].tolist() == [2020, 7]


def test_training_settings_are_used_only_if_needed(like, workbook):
    training = "title\nville prix y\nOrléans 1,5 a\n".encode("cp1252")
    options = {
        "training": training,
        "separator": "whitespace",
        "encoding": "cp1252",
        "header": 2,
        "decimal": ",",
    }
    sheet = workbook(new=[["ville", "prix"], ["Orléans", 1.5]])
    for new in (training, "ville, prix\nOrléans, 1.5\n", sheet):
        assert like(new, sheet="old", **options).frame.to_dict("list") == {
            "ville": ["Orléans"],
            "prix": [1.5],
        }
    with pytest.raises(InputError, match="Missing 1 column used in training: 'prix'"):
        like("ville,y\nOrléans,a\n", **options)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("code,day,sizes\nA,,1\n", "'size'. The nearest to 'size' is 'sizes'"),
        ("code,day,size\nA,,big\n", "On line 2, column 'size' has 'big', but held numbers in training"),
        ("code,day,size\nA,43831,1\n", "'43831', not a date. If it is a spreadsheet's day count"),
        ("code,day,size\nA,soon,1\n", "'soon', but held dates in training"),
        ("code,day,size\nA,01/31/2020,1\n", "data.dates=month_first"),
        ("12,03/04/2020,3.5\n", "data.header=false"),
        ("code,day,size\n", "no data rows"),
    ],
)
def test_mismatches_with_training_are_reported(like, new, message):
    with pytest.raises(InputError) as caught:
        like(new)
    assert message in str(caught.value)


def test_the_suggested_settings_work(like):
    later = {"header": False, "dates": "month_first"}
    assert like("12,04/03/2020,3.5\n", later=later).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    "new", ["7,3.5\n", "7;3.5;a\n", "7  3.5\n", "0,1,2\n7,3.5,a\n", "code,size\n7,3.5\n"]
)
def test_without_a_header_columns_go_by_position(like, new):
    table = like(new, training="A 1.5 a\nB 2.5 b\n", separator="whitespace")
    assert table.frame.to_dict("list") == {"0": ["7"], "1": [3.5]}


@pytest.mark.parametrize("new", ["3.5\n", "1,7,3.5,a\n"])
def test_without_a_header_only_the_last_column_may_be_left_out(like, new):
    with pytest.raises(InputError, match="the training file had 3"):
        like(new, training="A,1.5,a\nB,2.5,b\n")


@pytest.mark.parametrize(
    "cells",
    [
        {"size": ["3.5"], "day": ["03/04/2020"], "code": [12], "other": [np.inf]},
        {"size": pd.array([3.5], "Float32"), "day": [date(2020, 4, 3)], "code": [12.0]},
        {
            "size": pd.Categorical([3.5]),
            "day": pd.to_datetime(["2020-04-03 02:00+02:00"]),
            "code": pd.Categorical([12]),
        },
    ],
)
def test_conform_types_a_frame(cells):
    frame = conform(pd.DataFrame(cells).set_axis([9]), COLUMNS, ReadOptions())
    assert frame.to_dict("list") == EXPECTED
    assert frame.dtypes.tolist() == ["str", "datetime64[us]", np.float64]
    assert frame.index.tolist() == [0]


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("absent", [None, np.nan, pd.NA, "NA"])
def test_conform_keeps_empty_rows(rows, absent):
    frame = conform(
        pd.DataFrame({column.name: [absent] * rows for column in COLUMNS}), COLUMNS, ReadOptions()
    )
    assert frame.dtypes.tolist() == ["str", "datetime64[us]", np.float64]
    assert frame.isna().sum().tolist() == [rows] * 3


def test_conform_takes_positions_units_and_codes():
    columns = [Column("0", "number", unit="kg"), Column("1", "text")]
    frame = conform(pd.DataFrame([["2 kg", True], [-200, "x"]]), columns, ReadOptions(missing=("-200",)))
    assert frame.fillna(0).to_dict("list") == {"0": [2, 0], "1": ["true", "x"]}
    with pytest.raises(InputError, match="Missing 1 column used in training: '1'"):
        conform(pd.DataFrame([[1]]), columns, ReadOptions())


def test_options_saved_as_json_still_apply():
    saved = dict.fromkeys(["separator", "thousands", "encoding", "header", "sheet", "dates"])
    saved |= {"missing": ["-200"], "not_missing": [], "categories": [], "decimal": ","}
    frame = conform(pd.DataFrame({"a": ["1,5", "-200"]}), [Column("a", "number")], ReadOptions(**saved))
    assert frame["a"].fillna(0).tolist() == [1.5, 0]


def test_conform_needs_no_file_libraries():
    script = (
        "import sys, pandas; from foldwise.data.reading import *\n"
        "conform(pandas.DataFrame({'a': ['1']}), [Column('a', 'number')], ReadOptions())\n"
        "print({'python_calamine', 'xopen'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    "new", ["a,b\n1,x y\n", "a:b\n1:x y\n", 'a "title\n\nb:a\nx y:1\n', "a\tb\n1\tx y\n"]
)
def test_a_later_file_shows_its_separator_and_header_line_by_the_names(like, new):
    table = like(new, training='"title\n\na:b:y\n1:x:0\n', separator=":", header=3)
    assert table.frame.to_dict("list") == {"a": [1], "b": ["x y"]}


@pytest.mark.parametrize("encoding", ["shift_jis", "utf-16", "utf-16-le"])
def test_a_later_file_is_in_utf_8_or_in_the_encoding_of_training(like, encoding):
    text = "town,y\n東京,1\n"
    for new in (text, text.encode(encoding)):
        assert like(new, training=text.encode(encoding), encoding=encoding).frame["town"][0] == "東京"
