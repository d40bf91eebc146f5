"""Reads the formats that declare their columns' types: Parquet, ARFF, Feather, SAS and Stata."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.data.reading.cells import is_text
from foldwise.data.reading.opening import content_of, lines_of
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.table import Batch, Source, check_width, clean_name, rows_per_batch, skipped_note
from foldwise.errors import InputError


def _parquet(path: Path, _: ReadOptions) -> pq.ParquetFile:
    file = path if path.suffix.lower() in READERS else io.BytesIO(content_of(path))
    # Without a buffer size, Arrow loads a whole row group at once.
    return pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)


def _arff(path: Path, options: ReadOptions) -> pd.DataFrame:
    import arff  # imported here, so that saved models do not need it

    # The library refuses dates. As text, they are typed like any other file's.
    date = r"(?im)^(@attribute\s+(?:'.*'|\".*\"|\S+)\s+)date\b.*$"
    content = arff.loads(re.sub(date, r"\1string", "".join(lines_of(path, options.encoding))))
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    return frame.astype({name: "category" for name, kind in content["attributes"] if isinstance(kind, list)})


READERS: dict[str, Callable[[Path, ReadOptions], pq.ParquetFile | pa.Table | pd.DataFrame]] = {
    ".parquet": _parquet,
    ".pq": _parquet,
    ".arff": _arff,
    ".feather": lambda path, _: pa.ipc.open_file(content_of(path)).read_all(),
    ".dta": lambda path, _: pd.read_stata(io.BytesIO(content_of(path))),
    ".sas7bdat": lambda path, options: pd.read_sas(
        io.BytesIO(content_of(path)), format="sas7bdat", encoding=options.encoding or "infer"
    ),
}


def open_typed(
    path: Path, suffix: str, options: ReadOptions, needed: Callable[[str], bool] | None = None
) -> Source:
    """A Parquet file's columns that are not `needed` come as gaps."""
    with _explained(suffix):
        file = READERS[suffix](path, options)
        file = pa.Table.from_pandas(file, preserve_index=False) if isinstance(file, pd.DataFrame) else file
    schema = file.schema if isinstance(file, pa.Table) else file.schema_arrow
    check_width(len(schema))
    kept = [at for at, name in enumerate(schema.names) if not re.fullmatch(r"__index_level_\d+__", name)]
    if not kept:
        raise InputError("The file is empty.")
    notes: list[str] = []
    names = [schema.names[at] for at in kept]
    only = [name for name in names if not needed or needed(clean_name(name))] or names[:1]
    only = only if len(only) < len(names) and isinstance(file, pq.ParquetFile) else []

    def batches() -> Iterator[Batch]:
        row, empty_rows, size, is_whole = 1, 0, rows_per_batch(len(kept)), isinstance(file, pa.Table)
        with _explained(suffix):
            for batch in (
                file.to_batches()
                if is_whole
                else file.iter_batches(size, columns=only or None, use_threads=False)
            ):
                lines, gaps = np.arange(row, row + len(batch)), pa.nulls(len(batch))
                cells = (
                    [batch[name] if name in only else gaps for name in names]
                    if only
                    else batch.select(kept).columns
                )
                row += len(batch)
                if not only and all(column.null_count for column in cells):
                    filled = np.any([np.asarray(column.is_valid()) for column in cells], axis=0)
                    empty_rows += int((~filled).sum())
                    cells, lines = [column.filter(filled) for column in cells], lines[filled]
                if len(lines):
                    yield Batch(cells, lines)
        notes[:] = skipped_note(empty_rows, "empty row")

    empty = _empty_columns(file) if needed and isinstance(file, pq.ParquetFile) else set()
    # Parquet has no categories of numbers, but pandas notes them.
    noted = (schema.pandas_metadata or {}).get("columns", ())
    return Source(
        [clean_name(schema.names[at]) for at in kept],
        batches,
        notes,
        categories=[clean_name(column["name"]) for column in noted if column["pandas_type"] == "categorical"],
        strings=[clean_name(field.name) for field in schema if is_text(field)],
        types={
            clean_name(name): pa.null() if name in empty else schema.types[at]
            for name, at in zip(names, kept, strict=True)
        },
    )


def _empty_columns(file: pq.ParquetFile) -> set[str]:
    """Their declared types say nothing: pandas writes a column of gaps as numbers."""
    empty = set(file.schema.names)
    for group in map(file.metadata.row_group, range(file.metadata.num_row_groups)):
        chunks = map(group.column, range(group.num_columns))
        empty &= {
            one.path_in_schema
            for one in chunks
            if one.statistics and one.statistics.null_count == group.num_rows
        }
    return empty


@contextmanager
def _explained(suffix: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"This is not a {suffix} file, or it is damaged ({error}).") from None
