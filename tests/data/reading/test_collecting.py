import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from foldwise.data.reading import delimited, read_table, typed_files


@pytest.fixture
def small_batches(monkeypatch):
    for module in (delimited, typed_files):
        monkeypatch.setattr(module, "rows_per_batch", lambda width: 3)


def test_the_whole_column_decides_its_kind(read, small_batches):
    table = read("code,word,day,n\n" + "1,,,NA\n" * 7 + '007,"x\ny",2020-01-31,2\n')
    assert [column.kind for column in table.columns] == ["text", "text", "date", "number"]
    assert table.frame["code"].tolist() == ["1"] * 7 + ["007"]
    assert table.columns[3].missing == {"NA": 7}
    assert table.notes == ("Column 'code' is text: as numbers, its codes would lose digits.",)


def test_lines_are_counted_across_batches(refusal, small_batches):
    assert "line 17, column 'b' has 'x'" in refusal("a,b\n" + '"p\nq\nr",1\n' * 5 + "s,x\n")


def test_parquet_in_batches(tmp_path, small_batches):
    frame = pd.DataFrame(
        {"c": pd.Categorical(list("12345678")), "id": [1] * 7 + [2**53 + 1], "t": list("abcdefgh")}
    )
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=2)
    assert read_table(tmp_path / "t.parquet").frame.to_dict("list") == frame.astype(str).to_dict("list")


@pytest.mark.parametrize("decimal", [".", ","])
def test_floats_are_parsed_as_python_does(read, decimal):
    random = np.random.default_rng(0)
    numbers = random.normal(size=3000) * 10.0 ** random.integers(-300, 300, 3000)
    cells = [*map(repr, numbers.tolist()), *(f"{x:.25f}" for x in random.random(1000)), "5e-324"]
    text = "v;y\n" + "".join(f"{cell.replace('.', decimal)};1\n" for cell in cells)
    assert read(text, decimal=decimal).frame["v"].tolist() == [float(cell) for cell in cells]


def test_numbers_are_not_held_as_text(write):
    row = ",".join(["0.12345678901234567"] * 50) + "\n"
    paths = [write(row * rows, f"{rows}.csv") for rows in (20_000, 120_000)]
    script = (
        "import sys, pathlib, pyarrow; from foldwise.data.reading import read_table\n"
        "for path in sys.argv[1:]:\n"
        "    read_table(pathlib.Path(path)); print(pyarrow.default_memory_pool().max_memory())"
    )
    output = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, check=True).stdout
    small, large = map(int, output.split())
    assert large < 1.2 * small
