"""A table that is kept as many files."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tables
from commands import foldwise, run
from in_process import compute

from foldwise import InputError
from foldwise.data.reading import read_table


def written(folder, **parts):
    for name, frame in parts.items():
        (path := folder / name.replace("_", ".")).parent.mkdir(parents=True, exist_ok=True)
        frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    return folder


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_parts_give_the_result_of_the_whole_table(tmp_path, suffix):
    frame, given = tables.calls(240), ("data.target=sale", "model=logistic", "explain=false")
    parts = {f"part-{at}_{suffix}": frame[at * 20 : at * 20 + 20] for at in range(12)}
    parts[f"part-3_{suffix}"] = parts[f"part-3_{suffix}"].iloc[:, ::-1]
    folder = written(tmp_path / "calls", **parts)
    for junk in ("_SUCCESS", f".part-0.{suffix}", "README.md"):
        (folder / junk).write_text("junk")
    whole = compute(
        tmp_path, f"data.path={written(tmp_path, **{f'whole_{suffix}': frame})}/whole.{suffix}", *given
    )
    for path in (folder, folder / f"part-*.{suffix}"):
        parted = compute(tmp_path, f"data.path={path}", *given)
        assert (parted["name"], parted["id"]) == ("calls", whole["id"])


def test_hive_folders_are_columns(tmp_path):
    frame = pd.DataFrame(
        {"x": [1.5, 2, 3, 4], "year": [2029, 2029, 2030, 2030], "city": ["a b/c", "Ås", None, "Ås"]}
    )
    pq.write_to_dataset(pa.Table.from_pandas(frame), tmp_path, partition_cols=["year", "city"])
    for path in (tmp_path, tmp_path / "year=*"):
        read = read_table(path).frame.sort_values("x", ignore_index=True)
        pd.testing.assert_frame_equal(read, frame.astype({"year": float}))


def test_types_widen_and_an_empty_column_agrees_with_any(tmp_path):
    first, second = pd.DataFrame({"x": [1, 2], "s": [None, None]}), pd.DataFrame({"x": [0.5], "s": ["a"]})
    read = read_table(
        written(tmp_path, a_parquet=first, b_parquet=second, c_parquet=second.astype({"s": "category"}))
    ).frame
    assert read["x"].tolist() == [1, 2, 0.5, 0.5] and read["s"].fillna("").tolist() == ["", "", "a", "a"]


@pytest.mark.parametrize("gap", [None, np.nan])
def test_codes_stay_codes_after_a_part_that_has_none(tmp_path, gap):
    parts = {"a_parquet": {"x": [1], "code": [gap]}, "b_parquet": {"x": [2, 3], "code": ["1234", "1235"]}}
    read = read_table(written(tmp_path, **{name: pd.DataFrame(part) for name, part in parts.items()}))
    assert read.frame["code"].fillna("").tolist() == ["", "1234", "1235"]


def test_parts_of_two_dialects_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n1,5;2\n2,5;3\n")
    (tmp_path / "b.csv").write_text("x,y\n1.250,2\n2.500,3\n")
    with pytest.raises(InputError, match=r"a\.csv is separated by ';', and b\.csv by ','"):
        read_table(tmp_path)


def test_results_inside_the_folder_are_not_parts(tmp_path):
    written(tmp_path, **{"a_csv": tables.houses(30), "results/x/predictions_parquet": tables.calls(5)})
    (tmp_path / "results" / ".lock").touch()
    assert len(read_table(tmp_path).frame) == 30


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        (
            {"a_csv": {"x": [1], "y": [1]}, "b_csv": {"x": [2], "z": [2]}},
            "a.csv has the column 'y', and b.csv does not",
        ),
        (
            {"a_parquet": {"x": [1]}, "b_parquet": {"x": ["one"]}},
            "'x' is int64 in a.parquet, and .*string in b.parquet",
        ),
        ({"a_csv": {"x": [1]}, "b_parquet": {"x": [1]}}, "a.csv and .*b.parquet are of two formats"),
        (
            {"a_csv": {"x": np.arange(99) / 7, "y": 1}, "b_csv": {"x": [1, "1..2"], "y": 1}},
            "line 3 of b.csv, column 'x'",
        ),
        ({}, "no Parquet or CSV file"),
    ],
)
def test_parts_that_disagree_are_named(tmp_path, parts, said):
    with pytest.raises(InputError, match=said):
        read_table(written(tmp_path, **{name: pd.DataFrame(part) for name, part in parts.items()}))


def test_columns_that_are_not_needed_are_not_read(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2], "blob": ["a" * 500, "b" * 500]})
    written(tmp_path, a_parquet=frame, b_parquet=frame.assign(blob=0))
    chunk = pq.ParquetFile(tmp_path / "a.parquet").metadata.row_group(0).column(1)
    with (tmp_path / "a.parquet").open("r+b") as file:
        file.seek(chunk.dictionary_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)
    assert read_table(tmp_path, only=["x"]).frame["x"].tolist() == [1, 2, 1, 2]
    with pytest.raises(InputError, match=r"a\.parquet: .*damaged"):
        read_table(tmp_path / "a*")


@pytest.mark.slow
def test_a_rerun_sees_a_renamed_partition_and_predict_reads_parts(tmp_path):
    frame = tables.houses(120)
    written(
        tmp_path / "houses", **{f"floors={at}/part_csv": frame[at * 40 : at * 40 + 40] for at in range(3)}
    )
    given = ("data.path=houses", "data.target=price", "model=ridge", "tracking=off")
    (first,) = run(tmp_path / "out", *given)
    assert foldwise("verify", first["path"]).stdout.strip() == "identical"
    assert len(foldwise("predict", first["path"], "houses/*/*.csv", cwd=tmp_path).stdout.splitlines()) == 121
    refused = foldwise("predict", first["path"], "houses", "-o", "houses/more.csv", status=2, cwd=tmp_path)
    assert "would become a part" in " ".join(refused.stderr.split())
    (tmp_path / "houses/floors=2").rename(tmp_path / "houses/floors=7")
    assert run(tmp_path / "out", *given)[0]["id"] != first["id"]
