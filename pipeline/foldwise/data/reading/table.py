"""A table before type inference (`Source`) and after it (`Table`)."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.config import limits
from foldwise.errors import counted, quoted

PADDING = " \t\r\n\v\f\0\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Column:
    """How a column was read. Saved models store this as JSON, so fields must be JSON types."""

    name: str
    kind: Literal["number", "date", "text", "list"]
    missing: dict[str, int] = field(default_factory=dict)  # count per missing-value marker; "" is empty cells
    dates: str | None = None  # "day_first", "month_first" or a strftime format, if one was needed
    unit: str | None = None  # stripped from the numbers: "%", "$", "kg"


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    columns: tuple[Column, ...]
    has_header: bool
    verbatim: dict[str, pd.Series]  # requested columns as written in the file
    notes: tuple[str, ...]
    doubts: tuple[str, ...] = ()  # signs that a later file is not what the model was trained on


@dataclass(frozen=True)
class Batch:
    cells: Sequence[pa.Array]  # one array per column
    lines: np.ndarray  # each row's position in the file, for error messages


@dataclass(frozen=True)
class Source:
    names: Sequence[str]
    batches: Callable[[], Iterable[Batch]]  # restarts from the first row on every call
    notes: list[str]  # complete only after the batches have been read
    row_word: str = "row"  # what messages call a position: "line", "row" or "record"
    has_header: bool = True
    unnamed: Collection[str] = ()  # columns named by position, which are dropped if empty


def rows_per_batch(width: int) -> int:
    """A batch size that limits memory use but keeps the overhead per column low."""
    return min(50_000, max(1_000, 200_000 // max(width, 1)))


def clean_name(name: object) -> str:
    return unicodedata.normalize("NFC", str(name).strip(PADDING))


def check_width(width: int) -> None:
    limits.check("columns", width, limits.COLUMNS, "Remove some, or check whether the table is transposed.")


def skipped_note(count: int, noun: str) -> list[str]:
    return [f"Skipped {counted(count, noun)}."] if count else []


def show(*values: object) -> str:
    """Quotes file content for a message, truncated and with control characters escaped."""
    short = (text if len(text) <= 60 else text[:60] + "..." for text in map(str, values))
    return quoted(["".join(c if c.isprintable() else repr(c)[1:-1] for c in text) for text in short], 5)
