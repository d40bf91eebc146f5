import gzip
import json
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.data.reading import ReadOptions, read_table
from foldwise.errors import InputError

NAMES = ["x", "n", "flag", "day", "code"]
ROWS = [
    [0.1, -200, True, datetime(2024, 1, 31), "007"],
    [None, None, None, None, None],
    [2.5, 3, False, datetime(2024, 2, 1, 8, 30), " NA "],
]
OPTIONS = ReadOptions(missing=("-200",))


def test_every_format_gives_the_same_table(read, write, workbook, tmp_path):
    text = "x,n,flag,day,code\n0.1,-200,True,2024-01-31,007\n2.5,3,False,2024-02-01 08:30,NA\n"
    expected = read(text, missing=("-200",))
    records = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
    lines = "".join(json.dumps(record, default=str) + "\n" for record in records)
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "t.parquet")
    for path in (
        workbook(data=[NAMES, *ROWS]),
        write(gzip.compress(lines.encode()), "t.jsonl.gz"),
        write(json.dumps(records, default=str, indent=1), "t.json"),
        tmp_path / "t.parquet",
    ):
        table = read_table(path, OPTIONS, verbatim=["n", "flag"])
        pd.testing.assert_frame_equal(table.frame, expected.frame)
        assert table.columns == expected.columns
        assert [repr(cells.tolist()) for cells in table.verbatim.values()] == ["[-200, 3]", "[True, False]"]


def test_a_sheet_with_a_title_an_offset_and_numbers_typed_as_text(workbook):
    rows = [[], [None, "Sales"], [], [None, "a", 2020], [None, 1.25, "2"], [None, "1,5", 3]]
    table = read_table(workbook(data=rows), ReadOptions(decimal=","), names=["2020"])
    assert table.frame.to_dict("list") == {"a": [1.25, 1.5], "2020": [2, 3]}


def test_a_stray_word_in_a_sheet_is_named_by_row(workbook):
    with pytest.raises(InputError, match="On row 5, column 'a' has 'x'"):
        read_table(workbook(data=[[], ["a", "b"], [1, 1], [2, 2], ["x", 3]]))


def test_the_sheet_is_chosen_only_if_unambiguous(workbook):
    first, second = [["a", "b"], [1, 2]], [["a", "y"], [3, 4]]
    assert read_table(workbook(notes=[["Read me"], ["Soon"]], empty=[], data=first)).frame["a"][0] == 1
    path = workbook(first=first, second=second)
    assert read_table(path, names=["y"]).frame["a"][0] == 3
    assert read_table(path, ReadOptions(sheet="second")).frame["a"][0] == 3
    with pytest.raises(InputError, match=r"data\.sheet=first"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'second'"):
        read_table(path, ReadOptions(sheet="secnod"))


def test_json_keys_may_come_and_go(read):
    table = read('{"a": "1", "tags": ["x", 2]}\n\n{"b": {"k": 1}, "a": 2}\n', "t.jsonl")
    assert [column.kind for column in table.columns] == ["number", "list", "text"]
    assert table.frame.fillna("").to_dict("list") == {
        "a": [1, 2],
        "tags": [["x", "2"], []],
        "b": ["", '{"k": 1}'],
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.jsonl", '{"a": 1}\n{"a": 2,}\n', "Line 2 is not valid JSON"),
        ("t.jsonl", '{"a": 1}\n\n{"a": Infinity}\n', "On line 3, column 'a' has 'inf'"),
        ("t.jsonl", '{"a": 1, "a": 2}\n', "'a' is repeated"),
        ("t.jsonl", '{"a": 1}\n5\n', "On line 2, '5' is not a record"),
        ("t.jsonl", '{"\\ud800": 1}\n', "half of a"),
        ("t.jsonl", "\n", "is empty"),
        ("t.xlsx", "a,b\n", "not a workbook"),
        ("t.parquet", "a,b\n1,2\n3,4\n", "not a .parquet file"),
    ],
)
def test_errors_name_the_cause(refusal, name, text, message):
    assert message in refusal(text, name)


def test_parquet_types(tmp_path):
    columns = {
        "single": pa.array([1.5, -999.9], pa.float32()),
        "money": [Decimal("1.10"), None],
        "zoned": pa.array(pd.to_datetime(["2024-01-01 01:00+01:00", None])),
        "day": [date(2024, 1, 31), None],
        "id": [2**62 + 1, None],
        "tags": [[1, 2], None],
        "__index_level_0__": [5, 6],
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    table = read_table(tmp_path / "t.parquet", ReadOptions(missing=("-999.9",)), verbatim=["id"])
    first = [1.5, 1.1, pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-31"), str(2**62 + 1), ["1", "2"]]
    assert table.frame.iloc[0].tolist() == first
    assert table.frame.iloc[1, :5].isna().all()
    assert table.verbatim["id"][0] == 2**62 + 1


def test_an_infinity_in_parquet_is_named(tmp_path):
    pd.DataFrame({"a": [1, np.inf]}).to_parquet(tmp_path / "t.parquet")
    with pytest.raises(InputError, match="On row 2, column 'a' has 'inf'"):
        read_table(tmp_path / "t.parquet")


@pytest.mark.parametrize("names", [[], ["y"]])
@pytest.mark.parametrize(
    "prose",
    [
        [["About"], ["These are last year's sales."], ["y"], ["is what was sold."]],
        [["Column", "Meaning"], ["a", "The size of the shop"], ["y", "What it sold"]],
        [["Target", "y"], ["Source", "The tills"], ["Year", 2020], ["Contact", "The head office"]],
    ],
)
def test_a_sheet_of_prose_gives_way_to_the_data(workbook, prose, names):
    path = workbook(about=prose, sales=[["a", "y"], [1, 2], [3, 4]])
    assert read_table(path, names=names).frame.to_dict("list") == {"a": [1, 3], "y": [2, 4]}


def test_of_several_tables_the_longest_is_suggested(workbook):
    with pytest.raises(InputError, match=r"data\.sheet=sales"):
        read_table(workbook(summary=[["a", "y"], [2, 3]], sales=[["a", "y"], [1, 2], [3, 4]]))
