"""Reads Parquet files."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.data.reading.cells import is_text
from foldwise.data.reading.decoding import open_bytes
from foldwise.data.reading.table import Batch, Source, check_width, clean_name, rows_per_batch, skipped_note
from foldwise.errors import InputError


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with open_bytes(path) as file:
            # Without a buffer size, Arrow loads a whole row group at once.
            yield pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
    except pa.ArrowException as error:
        raise InputError(f"This is not a Parquet file, or it is damaged ({error})") from None


def declared(schema: pa.Schema) -> tuple[list[int], Callable[..., Source]]:
    """The positions of the columns, less pandas' index, and a Source that knows their names and types."""
    check_width(len(schema))
    kept = [
        index for index, name in enumerate(schema.names) if not re.fullmatch(r"__index_level_\d+__", name)
    ]
    if not kept:
        raise InputError("The file is empty.")
    # Parquet has no categories of numbers, but pandas notes them.
    noted = (schema.pandas_metadata or {}).get("columns", ())
    return kept, partial(
        Source,
        [clean_name(schema.names[index]) for index in kept],
        categories=[clean_name(column["name"]) for column in noted if column["pandas_type"] == "categorical"],
        strings=[clean_name(field.name) for field in schema if is_text(field)],
    )


def open_parquet(path: Path) -> Source:
    with _opened(path) as file:
        kept, source = declared(file.schema_arrow)
    notes: list[str] = []

    def batches() -> Iterator[Batch]:
        row, empty_rows = 1, 0
        with _opened(path) as file:
            for batch in file.iter_batches(rows_per_batch(len(kept)), use_threads=False):
                cells, lines = batch.select(kept).columns, np.arange(row, row + len(batch))
                row += len(batch)
                if all(column.null_count for column in cells):
                    filled = np.any([np.asarray(column.is_valid()) for column in cells], axis=0)
                    empty_rows += int((~filled).sum())
                    cells, lines = [column.filter(filled) for column in cells], lines[filled]
                if len(lines):
                    yield Batch(cells, lines)
        notes[:] = skipped_note(empty_rows, "empty row")

    return source(batches, notes)
