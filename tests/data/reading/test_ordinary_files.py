"""Files that can be read in only one way are read, and advice on the others names the cause."""

import re
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from shared_data import shared

from foldwise.data.reading import Column, ReadOptions, read_like, read_table
from foldwise.errors import InputError


def lines(header, rows):
    return "\n".join([header, *rows]) + "\n"


def later(path, *columns, **options):
    names = [column.name for column in columns]
    return read_like(path, columns, ReadOptions(**options), had_header=True, file_columns=names)


def test_many_words_among_numbers_make_text(read):
    table = read(lines("ticket,y", [f"{'PC ' if i % 4 == 0 else ''}{1000 + i},1" for i in range(40)]))
    assert table.frame["ticket"][:2].tolist() == ["PC 1000", "1001"] and "'PC 1000'" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,b\n"$1,200.50",1\n$3,2\n', {"a": [1200.5, 3], "b": [1, 2]}),
        ('a,b\n"$1,200",1\n$3,2\n', {"a": [1200, 3], "b": [1, 2]}),
        ('a,b\n"1,200","1,200,000"\n5,7\n', {"a": [1200, 5], "b": [1200000, 7]}),
        ('a,b\n"3,504",18.5\n5,7\n', {"a": [3504, 5], "b": [18.5, 7]}),
        ("a;b\n1.360;2,6\n5;7\n", {"a": [1360, 5], "b": [2.6, 7]}),
        ("a;b\n1,234;2,6\n5;7\n", {"a": [1.234, 5], "b": [2.6, 7]}),
        ("a;b;c\n2,6;1.200;1.234,5\n5;7;1\n", {"a": [2.6, 5], "b": [1200, 7], "c": [1234.5, 1]}),
    ],
)
def test_a_number_format_that_the_file_shows_is_used_in_all_its_columns(read, text, expected):
    table = read(text)
    assert table.frame.to_dict("list") == expected and "Numbers are written like" in table.notes[-1]


def test_a_later_file_may_bring_a_separator_and_another_case(write):
    table = later(write('PRICE\n"$1,200"\n$5\n'), Column("price", "number", unit="$"))
    assert table.frame.to_dict("list") == {"price": [1200, 5]}


def test_a_name_in_another_case_is_taken_only_if_no_other_matches(read):
    assert list(read("PRICE,x\n1,2\n", names=["price"]).frame) == ["price", "x"]
    assert list(read("PRICE,Price\n1,2\n", names=["price"]).frame) == ["PRICE", "Price"]


def test_a_formatted_percentage_agrees_with_text(write, tmp_path):
    book = openpyxl.Workbook()
    for row in (["rate", "x"], [0.05, 1], [7, 2]):
        book.active.append(row)
    book.active["A2"].number_format = "0%"
    book.save(path := tmp_path / "t.xlsx")
    table = later(path, Column("rate", "number", unit="%"))
    assert table.frame["rate"].tolist() == [5, 7] and "7 has none" in table.doubts[0]
    trained = read_table(path).columns[0]
    assert later(write("rate\n5%\n"), trained).frame["rate"][0] == read_table(path).frame["rate"][0] == 0.05


@pytest.mark.parametrize("form", ["{day}-Mar-{year:02}", "3/{day}/{year:02}"])
@pytest.mark.parametrize(
    "years", [range(1939, 1979), range(1945, 1961), range(1995, 2011), range(2001, 2030)]
)
def test_two_digit_years_get_their_smallest_span_and_keep_it(read, write, form, years):
    rows = [form.format(day=13 + year % 15, year=year % 100) + ",1" for year in years]
    table = read(lines("born,y", rows))
    assert table.frame["born"].dt.year.tolist() == list(years)
    assert f"{years[0]} to {years[-1]}" in " ".join(table.notes)
    assert later(write(lines("born,y", rows[:1])), table.columns[0]).frame["born"][0].year == years[0]


def test_a_model_without_a_century_reads_years_as_it_was_trained_to(write):
    column = Column("born", "date", dates="month_first")
    path = write("born\n3/14/45\n")
    assert [later(path, one).frame["born"][0].year for one in (column, replace(column, century=1909))] == [
        2045,
        1945,
    ]


def test_a_dash_may_join_the_date_and_the_time(read):
    assert read("t,y\n2024-05-26-08:30:00,1\n").frame["t"][0] == pd.Timestamp("2024-05-26 08:30")


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_declared_types_are_believed(tmp_path, suffix):
    frame = pd.DataFrame(
        {"wait": pd.to_timedelta([90, 5], "s"), "ward": pd.Categorical([3, 1]), "zip": ["12", "7"]}
    )
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"t.{suffix}")
    assert read_table(path).frame.to_dict("list") == {"wait": [90, 5], "ward": ["3", "1"], "zip": ["12", "7"]}
    assert read_table(path, numeric=["zip"]).frame["zip"].tolist() == [12, 7]


ARFF = """% a comment
@relation towns
@attribute size numeric
@attribute 'the town' {Oslo,'São Paulo'}
@attribute grade {1,2}
@attribute day date "yyyy-MM-dd"
@data
1.5,'São Paulo',2,2024-01-31
?,Oslo,1,2024-02-01
"""


def test_arff(read):
    assert read(ARFF, "t.arff").frame.fillna(0).to_dict("list") == {
        "size": [1.5, 0],
        "the town": ["São Paulo", "Oslo"],
        "grade": ["2", "1"],
        "day": [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")],
    }


def to_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, values in enumerate([frame.columns, *frame.to_numpy()]):
        for column, value in enumerate(values):
            sheet.write(row, column, value)
    book.save(path)


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("dta", lambda frame, path: frame.to_stata(path, write_index=False, version=118)),
        ("ods", lambda frame, path: frame.to_excel(path, index=False)),
        ("xls", to_xls),
    ],
)
def test_other_formats(tmp_path, suffix, save):
    frame = pd.DataFrame({"size": [1.5, 2], "town": ["Oslo", "São Paulo"]})
    save(frame, path := tmp_path / f"t.{suffix}")
    assert read_table(path).frame.to_dict("list") == frame.to_dict("list")


@pytest.mark.parametrize("suffix", ["arff", "dta", "sas7bdat", "feather"])
def test_a_damaged_file_is_named_as_such(refusal, suffix):
    assert f"not a .{suffix} file" in refusal("a,b\n1,2\n", f"t.{suffix}")


def test_sas():
    path = shared("formats/test1.sas7bdat")
    found, expected = read_table(path).frame, pd.read_sas(path, encoding="latin-1")
    assert list(found) == list(expected)
    np.testing.assert_array_equal(found["Column1"], expected["Column1"])


def test_xlsb():
    path = shared("formats/test1.xlsb")
    found, expected = (
        read_table(path, ReadOptions(sheet="Sheet1")).frame,
        pd.read_excel(path, engine="calamine"),
    )
    pd.testing.assert_frame_equal(found[list("ABCD")], expected[list("ABCD")])


@pytest.mark.parametrize(
    ("text", "names", "advice"),
    [
        (
            lines("a    b    c\ty", [f"{i}.5  {i}   7\tx" for i in range(9)]),
            ["y"],
            "data.separator=whitespace",
        ),
        (
            lines('18.0   8   307.0\t"ford torino"', ['15.0   8   350.0\t"buick"'] * 5),
            [],
            "data.separator=whitespace",
        ),
        ("a,b\nx,1\ny,2\na,b\nz,3\n", [], "Line 4 repeats the header"),
    ],
)
def test_advice_names_the_cause(refusal, text, names, advice):
    assert advice in refusal(text, names=names)


@pytest.mark.parametrize("most_cells", [100, 1], ids=["small sheet", "large sheet"])
def test_a_formula_without_a_value_is_named_unless_its_column_is_dropped(workbook, monkeypatch, most_cells):
    monkeypatch.setattr("foldwise.data.reading.workbook._MOST_CELLS_CHECKED", most_cells)
    path = workbook(data=[["a", "b", "twice"], [1, 5, "=A2*2"], [2, 6, "=A3*2"]])
    with pytest.raises(InputError, match="On row 2, column 'twice' has a formula with no saved value"):
        read_table(path)
    assert read_table(path, skip=["twice"]).frame["a"].tolist() == [1, 2]


def test_gaps_beside_saved_formulas_need_no_second_reading(workbook, tmp_path, monkeypatch):
    path = workbook(data=[["a", "b", "twice"], [1, None, "=A2*2"], [1, 6, "=A3*2"]])
    with ZipFile(path) as unsaved, ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in unsaved.namelist():
            saved.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", unsaved.read(name)))
    monkeypatch.delattr(openpyxl, "load_workbook")
    assert read_table(tmp_path / "saved.xlsx").frame["twice"].tolist() == [2, 2]


def test_an_early_apostrophe_does_not_hide_later_quotes(read):
    names = ["'a'", *["b"] * 300, "Smith, J"]
    assert read(pd.DataFrame({"name": names, "y": 1}).to_csv(index=False)).frame["name"].tolist() == names


@pytest.mark.parametrize(
    ("cells", "noted"), [(["3.750", "12.400", "980"], True), (["3.750", "0.125", "980"], False)]
)
def test_a_point_that_may_group_thousands_is_noted(read, cells, noted):
    assert (
        "data.thousands=." in " ".join(read(lines("a,y", [f"{cell},1" for cell in cells])).notes)
    ) == noted


@pytest.mark.parametrize(
    "text",
    [
        "a;y\n980;1\n4.472;2\n",
        "a;y\n1.250;1\n4.472;2\n",
        "a\ty\n980\t1\n4.472\t2\n",
        "a;y\n980 €;1\n4.472 €;2\n",
        "a;day;version\n980;31.01.2024;v1.5\n4.472;01.02.2024;v2.0\n",
    ],
)
def test_a_point_that_may_group_thousands_is_refused_between_semicolons(read, refusal, text):
    assert re.search(r"line \d, column 'a' has .*data\.decimal=\. or data\.thousands=\. ", refusal(text))
    assert [read(text, **{key: "."}).frame["a"][1] for key in ("decimal", "thousands")] == [4.472, 4472]


def test_any_row_may_raise_or_settle_the_doubt_about_a_point(read, refusal, monkeypatch):
    monkeypatch.setattr("foldwise.data.reading.delimited.rows_per_batch", lambda width: 50)
    text = lines("a;b", ["980;1"] * 300 + ["4.472;2"] + ["980;1"] * 300)
    assert "On line 302" in refusal(text)
    assert [read(f"{text}5;{b}\n").frame["a"][300] for b in ("0.5", "0,5")] == [4.472, 4472]


def test_a_later_file_keeps_the_decimal_point_that_training_showed(read, write):
    trained, path = read("a;b\n4.5;1\n"), write("a;b\n4.472;1\n", "new.csv")
    assert later(path, *trained.columns, decimal=trained.options.decimal).frame["a"][0] == 4.472
    with pytest.raises(InputError, match="groups thousands"):
        later(path, *read("a,b\n4472,1\n").columns)
