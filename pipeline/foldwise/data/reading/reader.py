"""The entry points: read a training file, read a later file the same way, or convert a data frame."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data import partitions
from foldwise.data.reading import typed_files
from foldwise.data.reading.cells import from_values
from foldwise.data.reading.collecting import OtherNumberFormat, collect
from foldwise.data.reading.delimited import open_delimited
from foldwise.data.reading.header import Expected
from foldwise.data.reading.json_lines import open_json
from foldwise.data.reading.opening import OtherEncoding, format_suffix
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.parts import open_parts
from foldwise.data.reading.table import Batch, Column, Source, Table, clean_name, show
from foldwise.data.reading.workbook import open_workbook
from foldwise.errors import InputError, counted

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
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
    numeric: Collection[str] = (),
) -> Table:
    """Reads a file and infers the type of each column.

    Columns in `skip` or outside `only` stay as untyped text and cause no error. `verbatim` columns are also
    returned as written. `names` are the columns that the settings mention, which help to find the header.
    `numeric` columns may be numbers even if the file declares them as text.
    """

    def read(options: ReadOptions) -> Table:
        source = _open(path, options, Expected(names), None if only is None else [*only, *skip], skip)
        source = source.spelled_as([*names, *options.categories])
        source = replace(source, strings=set(source.strings).difference(numeric))
        unused = {name for name in source.names if name in skip or (only is not None and name not in only)}
        return collect(
            source, options, dict.fromkeys(source.names), unused=unused, verbatim=verbatim, numeric=numeric
        )

    with _errors_with_path(path, options):
        return _in_its_number_format(read, options)


def read_like(
    path: Path,
    columns: Sequence[Column],
    options: ReadOptions,
    *,
    had_header: bool,
    file_columns: Sequence[str],
    verbatim: Collection[str] = (),
    optional: Mapping[str, Column | None] = {},
) -> Table:
    """Reads `columns` with their types from training, and any `optional` ones that are there.

    `verbatim` may name any column in the file.
    """
    needed = {column.name: column for column in columns}

    def read(options: ReadOptions) -> Table:
        source = _open(
            path, options, Expected(file_columns, columns, had_header), [*needed, *optional, *verbatim]
        )
        source = source.spelled_as([*needed, *optional, *verbatim])
        _check_present(needed, source.names)
        wanted = {name: known for name, known in optional.items() if name in source.names}
        return collect(replace(source, strings=()), options, wanted | needed, verbatim=verbatim)

    with _errors_with_path(path, options):
        # Training's cp1252 would garble UTF-8 without an error, so it holds only for other files.
        if options.encoding and format_suffix(path) != ".sas7bdat":
            with suppress(OtherEncoding):
                return _in_its_number_format(read, options.model_copy(update={"encoding": None}))
        return _in_its_number_format(read, options)


def _in_its_number_format(read: Callable[[ReadOptions], Table], options: ReadOptions) -> Table:
    """Reads again, in another format, if some column's numbers allow only that one."""
    try:
        return read(options)
    except OtherNumberFormat as first:
        form = first.form
        for _ in range(2):  # one column may show the decimal mark, and another the thousands separator
            try:
                table = read(
                    options.model_copy(update={"decimal": form.decimal, "thousands": form.thousands or None})
                )
            except OtherNumberFormat as error:
                form = error.form
            else:
                note = f"Numbers are written like 1{form.thousands}234{form.decimal}5."
                return replace(table, notes=(*table.notes, note))
        raise first from None


def conform(frame: pd.DataFrame, columns: Sequence[Column], options: ReadOptions) -> pd.DataFrame:
    """Converts a frame's `columns` to their types from training. Keeps every row, and resets the index."""
    wanted = {column.name: column for column in columns}
    names = Source([clean_name(label) for label in frame.columns], list, []).spelled_as(wanted).names
    _check_present(wanted, names)
    positions = [index for index, name in enumerate(names) if name in wanted]
    used = frame.iloc[:, positions].set_axis([names[index] for index in positions], axis=1)
    table = _in_its_number_format(lambda tried: collect(_of_frame(used, tried), tried, wanted), options)
    for doubt in table.doubts:
        warnings.warn(doubt, stacklevel=2)
    return table.frame


def read_frame(frame: pd.DataFrame, options: ReadOptions, verbatim: Collection[str] = ()) -> Table:
    """Types a frame's columns as a file's would be. Its column names must be text."""
    options.check()
    return collect(_of_frame(frame, options), options, dict.fromkeys(frame.columns), verbatim=verbatim)


def _of_frame(frame: pd.DataFrame, options: ReadOptions) -> Source:
    batch = Batch([_frame_cells(column, options) for _, column in frame.items()], np.arange(len(frame)))
    return Source(list(frame.columns), lambda: [batch], [])


def _frame_cells(series: pd.Series, options: ReadOptions) -> pa.Array:
    if series.dtype != object:
        with suppress(pa.ArrowException, TypeError):  # such as categories of mixed types
            cells = pa.array(series)
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return from_values(series.tolist(), options.decimal_mark)


def _open(
    path: Path,
    options: ReadOptions,
    expected: Expected,
    only: Collection[str] | None,
    optional: Collection[str] = (),
) -> Source:
    """`only` and `optional` matter for a table in parts."""
    if not partitions.is_parted(path):
        return _open_file(path, options, expected)
    folded = {name.casefold() for name in only or ()}

    def needed(name: str) -> bool:
        return only is None or name.casefold() in folded

    return open_parts(path, lambda part: _open_file(part, options, expected, needed), needed, optional)


def _open_file(
    path: Path, options: ReadOptions, expected: Expected, needed: Callable[[str], bool] | None = None
) -> Source:
    suffix = format_suffix(path)
    if suffix in typed_files.READERS:
        return typed_files.open_typed(path, suffix, options, needed)
    if suffix in _JSON:
        return open_json(path, options)
    return (open_workbook if suffix in _WORKBOOKS else open_delimited)(path, options, expected)


@contextmanager
def _errors_with_path(path: Path, options: ReadOptions) -> Iterator[None]:
    """Checks the options and that the file exists, and adds its path to any error raised while reading it."""
    options.check()
    try:
        if not path.is_file() and not partitions.is_parted(path):
            raise InputError("This is a pipe." if path.exists() else "There is no such file.")
        if path.is_file() and not path.stat().st_size:
            raise InputError("The file is empty.")
        yield
    except (InputError, OSError) as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from None


def _check_present(needed: Collection[str], names: Sequence[str]) -> None:
    present = set(names)
    if not (absent := [name for name in needed if name not in present]):
        return
    others = {name.casefold(): name for name in names if name not in needed}
    hint = f"The columns here are {show(*names)}."
    if nearest := get_close_matches(absent[0].casefold(), others, n=1, cutoff=0.5):
        hint = f"The nearest to {show(absent[0])} is {show(others[nearest[0]])}."
    raise InputError(f"Missing {counted(len(absent), 'column')} used in training: {show(*absent)}. {hint}")
