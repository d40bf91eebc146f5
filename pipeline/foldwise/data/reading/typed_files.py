"""Reads the formats that declare their columns' types: ARFF, Feather, SAS and Stata."""

import io
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data.reading.decoding import format_suffix, open_bytes, open_text
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.parquet import declared
from foldwise.data.reading.table import Batch, Source
from foldwise.errors import InputError


def _arff(path: Path, options: ReadOptions) -> pa.Table:
    import arff  # imported here, so that saved models do not need it

    with open_text(path, options.encoding) as text:
        # The library refuses dates. As text, they are typed like any other file's.
        content = arff.loads(
            re.sub(r"(?im)^(@attribute\s+(?:'.*'|\".*\"|\S+)\s+)date\b.*$", r"\1string", text.read())
        )
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    nominal = [name for name, kind in content["attributes"] if isinstance(kind, list)]
    return _of_frame(frame.astype(dict.fromkeys(nominal, "category")))


def _of_frame(frame: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(frame, preserve_index=False)


def _content(path: Path) -> io.BytesIO:
    with open_bytes(path) as file:
        return io.BytesIO(file.read())


READERS: dict[str, Callable[[Path, ReadOptions], pa.Table]] = {
    ".arff": _arff,
    ".feather": lambda path, _: pa.ipc.open_file(_content(path)).read_all(),
    ".dta": lambda path, _: _of_frame(pd.read_stata(_content(path))),
    ".sas7bdat": lambda path, options: _of_frame(
        pd.read_sas(_content(path), format="sas7bdat", encoding=options.encoding or "infer")
    ),
}
BINARY = (".feather", ".dta", ".sas7bdat")


def open_typed(path: Path, options: ReadOptions) -> Source:
    suffix = format_suffix(path)
    try:
        table = READERS[suffix](path, options)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"This is not a {suffix} file, or it is damaged ({error}).") from None
    kept, source = declared(table.schema)
    cells = [column.combine_chunks() for column in table.select(kept).columns]
    return source(lambda: [Batch(cells, np.arange(1, len(table) + 1))] if len(table) else [], [])
