"""What every format hands over: named columns of untyped cells, a batch of rows at a time."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from foldwise.config import limits
from foldwise.errors import InputError

PADDING = " \t\r\n\v\f\0\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff"
_LONGEST_QUOTED = 60
_MOST_LISTED = 5


@dataclass(frozen=True)
class Batch:
    cells: Sequence[pa.Array]  # one array for each name of the source
    lines: np.ndarray  # where each row is, for messages


@dataclass(frozen=True)
class Source:
    names: Sequence[str]
    batches: Callable[[], Iterator[Batch]]  # starts from the first row on every call
    notes: list[str]  # complete once the batches have been read
    place: str = "row"  # what `Batch.lines` counts
    has_header: bool = True
    unnamed: Collection[str] = ()  # named by position, and not a column at all if it proves empty


def rows_per_batch(width: int) -> int:
    """Few enough that a batch of text is small, and enough to repay the calls made for each column."""
    return min(50_000, max(1_000, 200_000 // max(width, 1)))


def clean_name(name: object) -> str:
    return unicodedata.normalize("NFC", str(name).strip(PADDING))


def check_width(width: int) -> None:
    limits.check("columns", width, limits.COLUMNS, "Keep fewer in the file, or see if it is transposed.")


def check_distinct(names: Sequence[str], among: Collection[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1 and name in among:
            places = [str(index + 1) for index, other in enumerate(names) if other == name]
            raise InputError(
                f"The column name {quoted(name)} is repeated (columns {', '.join(places[:_MOST_LISTED])}). "
                "Give each column a name of its own."
            )


def quoted(value: object) -> str:
    """A cell as a message shows it: short, on one line, and without terminal codes."""
    text = str(value)
    text = text if len(text) <= _LONGEST_QUOTED else text[:_LONGEST_QUOTED] + "..."
    return "'" + "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) + "'"


def listed(values: Sequence[object]) -> str:
    rest = len(values) - _MOST_LISTED
    return ", ".join(map(quoted, values[:_MOST_LISTED])) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
