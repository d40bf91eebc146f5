"""The three ways in: a new file, a file like the training file, and a frame in memory."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data.reading.cells import from_values
from foldwise.data.reading.collecting import collect
from foldwise.data.reading.decoding import DAMAGED, format_suffix, is_utf8
from foldwise.data.reading.delimited import open_delimited
from foldwise.data.reading.header import FindLayout, Layout, Row, find_layout, find_layout_like
from foldwise.data.reading.json_lines import open_json
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.parquet import open_parquet
from foldwise.data.reading.source import Batch, Source, clean_name, counted, listed, quoted
from foldwise.data.reading.table import Column, Table
from foldwise.data.reading.workbook import open_workbook
from foldwise.errors import InputError

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_JSON = (".jsonl", ".ndjson", ".json")
_NO_OPTIONS = ReadOptions()


def read_table(
    path: Path,
    options: ReadOptions = _NO_OPTIONS,
    *,
    skip: Collection[str] = (),
    only: Collection[str] | None = None,
    verbatim: Collection[str] = (),
    names: Collection[str] = (),
) -> Table:
    """Read a file and infer the kind of each column.

    Columns in `skip` or outside `only` stay as untyped text and cause no error. `verbatim` columns are also
    returned as the file spells them. `names`, those that the settings mention, help to find the header.
    """
    options.check()
    with _naming(path):
        source = _open(path, options, lambda rows: find_layout(rows, options, names), names)
        unused = {name for name in source.names if name in skip or (only is not None and name not in only)}
        return collect(source, options, dict.fromkeys(source.names), unused=unused, verbatim=verbatim)


def read_like(
    path: Path,
    columns: Sequence[Column],
    options: ReadOptions,
    *,
    had_header: bool,
    file_columns: Sequence[str],
    verbatim: Collection[str] = (),
) -> Table:
    """Read `columns` as training did. The frame has those alone; `verbatim` may name any in the file."""

    def layout(rows: Sequence[Row]) -> Layout:
        return find_layout_like(rows, options, columns, file_columns, had_header)

    options.check()
    with _naming(path):
        failures: list[tuple[float, InputError]] = []
        for form in _forms(path, options, had_header):
            try:
                source = _open(path, form, layout, file_columns)
            except InputError as error:
                failures.append((len(columns) - 0.5, error))  # says more than "every column is missing"
                continue
            if not (absent := _absent(columns, source.names)):
                return collect(source, options, {c.name: c for c in columns}, verbatim=verbatim)
            failures.append((len(absent), _absence(columns, source.names)))
        raise min(failures, key=lambda failure: failure[0])[1]


def _forms(path: Path, options: ReadOptions, had_header: bool) -> list[ReadOptions]:
    """Settings for the new file's form: those made for the training file apply only where they are needed."""
    suffix = format_suffix(path)
    if options.encoding and suffix not in _WORKBOOKS + _PARQUET and is_utf8(path):
        options = replace(options, encoding=None)  # cp1252 would decode UTF-8 without complaint, and wrongly
    clean = replace(options, separator=None, header=None if had_header else options.header)
    forms = [clean, replace(clean, separator=options.separator), replace(clean, sheet=None), options]
    return [form for index, form in enumerate(forms) if form not in forms[:index]]


def conform(frame: pd.DataFrame, columns: Sequence[Column], options: ReadOptions) -> pd.DataFrame:
    """The `columns` of a frame, typed as in training. Every row is kept, under a new RangeIndex."""
    names = [clean_name(label) for label in frame.columns]
    if _absent(columns, names):
        raise _absence(columns, names)
    wanted = {column.name: column for column in columns}
    positions = [index for index, name in enumerate(names) if name in wanted]
    cells = [_frame_cells(frame.iloc[:, index], options) for index in positions]
    batch = Batch(cells, np.arange(len(frame)))
    source = Source([names[index] for index in positions], lambda: iter([batch]), [])
    return collect(source, options, wanted).frame


def _frame_cells(series: pd.Series, options: ReadOptions) -> pa.Array:
    if series.dtype != object:
        with suppress(pa.ArrowException, TypeError):  # such as categories of mixed types
            cells = pa.array(series)
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return from_values(series.tolist(), options.decimal_mark)


def _open(path: Path, options: ReadOptions, layout: FindLayout, names: Collection[str]) -> Source:
    suffix = format_suffix(path)
    if suffix in _WORKBOOKS:
        return open_workbook(path, options, layout, names)
    if suffix in _PARQUET:
        return open_parquet(path)
    if suffix in _JSON:
        return open_json(path, options)
    return open_delimited(path, options, layout)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Put the file's name on whatever goes wrong with it."""
    try:
        if not path.is_file():
            raise InputError(
                "This is a folder or a pipe, not a file." if path.exists() else "There is no such file."
            )
        if not path.stat().st_size:
            raise InputError("The file is empty.")
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except DAMAGED as error:
        raise InputError(f"{path}: The file cannot be read ({error}).") from None


def _absent(columns: Sequence[Column], names: Sequence[str]) -> list[str]:
    present = set(names)
    return [column.name for column in columns if column.name not in present]


def _absence(columns: Sequence[Column], names: Sequence[str]) -> InputError:
    absent, needed = _absent(columns, names), {column.name for column in columns}
    spare = {name.casefold(): name for name in names if name not in needed}
    hint = f"The columns here are {listed(names)}."
    if nearest := get_close_matches(absent[0].casefold(), spare, n=1, cutoff=0.5):
        hint = f"The nearest to {quoted(absent[0])} is {quoted(spare[nearest[0]])}."
    return InputError(f"Missing {counted(len(absent), 'column')} used in training: {listed(absent)}. {hint}")
