"""Parquet files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.data.reading.decoding import open_bytes
from foldwise.data.reading.source import Batch, Source, check_width, clean_name, counted, rows_per_batch
from foldwise.errors import InputError

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_BUFFER = 1 << 16  # without one, a whole row group is read at once


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with open_bytes(path) as file:
            yield pq.ParquetFile(file, buffer_size=_BUFFER, pre_buffer=False)
    except pa.ArrowException as error:
        raise InputError(f"This is not a Parquet file that can be read ({error})") from None


def open_parquet(path: Path) -> Source:
    with _opened(path) as file:
        stored = file.schema_arrow.names
    check_width(len(stored))
    kept = [index for index, name in enumerate(stored) if not _PANDAS_INDEX.fullmatch(name)]
    notes: list[str] = []

    def batches() -> Iterator[Batch]:
        row, empty_rows = 1, 0
        with _opened(path) as file:
            for batch in file.iter_batches(rows_per_batch(len(stored)), use_threads=False):
                cells, lines = [batch.column(index) for index in kept], np.arange(row, row + len(batch))
                row += len(batch)
                if all(column.null_count for column in cells):
                    filled = np.any([np.asarray(column.is_valid()) for column in cells], axis=0)
                    empty_rows += int((~filled).sum())
                    cells, lines = [column.filter(filled) for column in cells], lines[filled]
                if len(lines):
                    yield Batch(cells, lines)
        notes[:] = [f"Skipped {counted(empty_rows, 'empty row')}."] if empty_rows else []

    if not kept:
        raise InputError("The file is empty.")
    return Source([clean_name(stored[index]) for index in kept], batches, notes)
