import pandas as pd
import pytest
from shared_data import shared

from foldwise.data.reading import ReadOptions, read_like, read_table
from foldwise.errors import InputError

# File, options, rows, and the first letter of each column's kind.
TABLES = [
    ("tables/adult.data", {}, 32_561, "ntntntttttnnntt"),
    ("tables/winequality-red.csv", {}, 1_599, "n" * 12),
    ("tables/bank.csv", {}, 4_521, "nttttntttntnnnntt"),
    ("tables/parkinsons_updrs.data", {}, 5_875, "n" * 22),
    ("tables/SeoulBikeData.csv", {}, 8_760, "d" + "n" * 10 + "ttt"),
    ("tables/bike-day.csv", {}, 731, "nd" + "n" * 14),
    ("tables/penguins_raw.csv", {}, 344, "tnttttttdnnnntnnt"),
    ("tables/ecoli.data", {"separator": "whitespace"}, 336, "tnnnnnnnt"),
    ("tables/AirQualityUCI.csv", {"decimal": ",", "missing": ("-200",)}, 9_357, "dt" + "n" * 13),
    ("tables/ENB2012_data.xlsx", {}, 768, "n" * 10),
    ("reuters21578.jsonl.gz", {}, 10_788, "nttl"),
]


@pytest.mark.parametrize(("name", "settings", "rows", "kinds"), TABLES, ids=[table[0] for table in TABLES])
def test_rows_and_kinds(name, settings, rows, kinds):
    path, options = shared(name), ReadOptions(**settings)
    table = read_table(path, options)
    assert (len(table.frame), "".join(column.kind[0] for column in table.columns)) == (rows, kinds)
    again = read_like(
        path, table.columns, options, had_header=table.has_header, file_columns=list(table.frame)
    )
    assert again.frame.equals(table.frame)


def test_the_needed_setting_is_suggested():
    with pytest.raises(InputError, match=r"data\.separator=whitespace "):
        read_table(shared("tables/ecoli.data"))


def test_air_quality_values():
    table = read_table(shared("tables/AirQualityUCI.csv"), ReadOptions(missing=("-200",)))
    assert table.frame.iloc[0, :3].tolist() == [pd.Timestamp("2004-03-10"), "18.00.00", 2.6]
    assert table.columns[-1].missing == {"-200": 366}
    assert table.frame.iloc[:, 2:].min(axis=None) > -200


def test_the_adult_test_file_is_read_like_the_training_file():
    table = read_table(shared("tables/adult.data"))
    test = read_like(
        shared("tables/adult-test.csv"),
        table.columns,
        ReadOptions(),
        had_header=False,
        file_columns=list(table.frame),
    )
    assert len(test.frame) == 16_281
    assert set(test.frame["14"]) == {"<=50K.", ">50K."}
    assert (table.columns[1].missing, test.columns[1].missing) == ({"?": 1836}, {"?": 963})
