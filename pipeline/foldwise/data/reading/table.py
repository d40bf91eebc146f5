"""A table before type inference (`Source`) and after it (`Table`)."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.config import limits
from foldwise.data.reading.options import ReadOptions
from foldwise.errors import counted, quoted

PADDING = " \t\r\n\v\f\0\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Column:
    """How a column was read. Saved models store this as JSON, so fields must be JSON types."""

    name: str
    kind: Literal["number", "date", "text", "list"]
    missing: dict[str, int] = field(default_factory=dict)  # count per missing-value marker; "" is empty cells
    dates: str | None = None  # "day_first", "month_first" or a strftime format, if one was needed
    unit: str | None = None  # stripped from the numbers: "%", "$", "kg"; or "h:mm" or "m:ss" for times
    century: int | None = None  # the first of the hundred years that a two-digit year can mean


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    columns: tuple[Column, ...]
    has_header: bool
    verbatim: dict[str, pd.Series]  # requested columns as written in the file
    notes: tuple[str, ...]
    options: ReadOptions  # those given, with any number format that the file showed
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
    categories: Collection[str] = ()  # columns that the file declares as categories
    strings: Collection[str] = ()  # columns that it declares as text, whose digits are therefore codes
    separator: str = ","  # other separators are common where the comma is the decimal mark
    faults: Mapping[str, str] = field(default_factory=dict)  # by column, why it cannot be used
    types: Mapping[str, pa.DataType] = field(default_factory=dict)  # those that the file declares
    placed: Callable[[int], str] | None = None  # words a row's position, if `row_word` is not enough

    def place(self, line: int) -> str:
        return self.placed(line) if self.placed else f"{self.row_word} {line}"

    def spelled_as(self, wanted: Collection[str]) -> "Source":
        """Renames a column to a wanted name that differs only in case, if no other matches."""
        folded = Counter(name.casefold() for name in self.names)
        absent = {name.casefold(): name for name in set(wanted).difference(self.names)}
        renamed = {
            name: absent[key]
            for name in self.names
            if (key := name.casefold()) in absent and folded[key] == 1 and name not in wanted
        }
        self.notes.extend(f"The column {show(old)} is taken as {show(new)}." for old, new in renamed.items())
        return replace(
            self,
            names=[renamed.get(name, name) for name in self.names],
            categories=[renamed.get(name, name) for name in self.categories],
            strings=[renamed.get(name, name) for name in self.strings],
            faults={renamed.get(name, name): fault for name, fault in self.faults.items()},
        )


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
