"""Writes tables: CSV that is safe to open in a spreadsheet, and lossless Parquet."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from foldwise.errors import InputError
from foldwise.store import files

_TEXT = pa.large_string()
_ROWS_AT_ONCE = 100_000
_STARTS_A_FORMULA = r"^[\s\x{a0}]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|^[\t\r]"
# Safe without escaping: a signed number, or signs alone, cannot call a function or refer to a cell.
_HARMLESS = r"^([+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?|[+\-/]+|[=@])$"


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write the frame, without its index, in the format given by the file extension."""
    writers = {".csv": _write_csv, ".parquet": _write_parquet}
    write = writers.get(path.suffix.lower())
    if write is None:
        raise InputError(f"Cannot write '{path}': the name must end in .csv or .parquet.")
    columns = [_arrow(frame.iloc[:, index]) for index in range(frame.shape[1])]
    table = pa.table(columns, names=[str(name) for name in frame.columns])
    try:
        with files.atomic(path) as temporary, temporary.open("wb") as file:
            write(table, file)
    except (PermissionError, IsADirectoryError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"Cannot write '{path}': {error.strerror}.") from None


def unguarded(cell: str) -> str:
    """Removes the apostrophe that was added to stop spreadsheets reading a CSV cell as a formula."""
    return re.sub(r"^'(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])", "", cell)


def write_pieces(pieces: Iterator[pa.Table], path: Path) -> None:
    """Writes tables with the same columns to one Parquet file, holding only one in memory."""
    first = next(pieces)
    with files.atomic(path) as temporary, pq.ParquetWriter(temporary, first.schema) as writer:
        for piece in itertools.chain([first], pieces):
            writer.write_table(piece)


def _arrow(series: pd.Series) -> pa.Array:
    try:
        return pa.array(series)
    except (pa.ArrowException, OverflowError):  # a column of mixed types can only be stored as text
        return pa.array(series.astype(object).map(str, na_action="ignore"), _TEXT, from_pandas=True)


def _write_parquet(table: pa.Table, file: IO[bytes]) -> None:
    pq.write_table(table, file)


def _write_csv(table: pa.Table, file: IO[bytes]) -> None:
    # Arrow's own writer quotes all text or none, and pandas' takes several times as long.
    file.write(",".join(_text_fields(pa.array(table.column_names, _TEXT)).to_pylist()).encode() + b"\n")
    comma, newline, nothing = (pa.scalar(text, _TEXT) for text in (",", "\n", ""))
    empty = '""' if table.num_columns == 1 else ""  # readers skip a blank line
    for batch in table.to_batches(_ROWS_AT_ONCE):
        rows = pc.binary_join_element_wise(*(_fields(c).fill_null(empty) for c in batch.columns), comma)
        lines = pc.binary_join_element_wise(rows, nothing, newline)
        file.write("".join(lines.to_pylist()).encode())


def _fields(cells: pa.Array) -> pa.Array:
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _fields(cells.dictionary_decode())
    if pa.types.is_floating(kind):
        # 2.0 keeps its point, so that the column is read back as floats.
        return pc.replace_substring_regex(cells.cast(pa.float64()).cast(_TEXT), r"^(-?\d+)$", r"\1.0")
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return cells.cast(_TEXT)
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(cells.cast(_TEXT), r"\.0+(Z|[+-]\d+)?$", r"\1")
    if kind not in (_TEXT, pa.string()):
        cells = pa.array([_spell(value) for value in cells.to_pylist()], _TEXT)
    return _text_fields(cells.cast(_TEXT))


def _spell(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else str(value)


def _text_fields(text: pa.Array) -> pa.Array:
    formula = pc.and_not(
        pc.match_substring_regex(text, _STARTS_A_FORMULA), pc.match_substring_regex(text, _HARMLESS)
    )
    if formula.true_count:
        text = pc.if_else(formula, pc.replace_substring_regex(text, r"(?s)^(.)", r"'\1"), text)
    # Some spreadsheets split on semicolons and tabs, which could bring a formula to the start of a cell.
    special = pc.match_substring_regex(text, r'[,;"\t\r\n]')
    if not special.true_count:
        return text
    enclosed = pc.replace_substring_regex(pc.replace_substring(text, '"', '""'), r"(?s)^(.+)$", r'"\1"')
    return pc.if_else(special, enclosed, text)
