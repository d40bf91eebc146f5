"""CSV, TSV and space-separated text."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import TEXT
from foldwise.data.reading.decoding import open_text
from foldwise.data.reading.dialect import Dialect, check_settled, describe, sniff
from foldwise.data.reading.grid import Rows, grid_source, head_of
from foldwise.data.reading.header import HEAD_ROWS, FindLayout
from foldwise.data.reading.options import WHITESPACE, ReadOptions
from foldwise.data.reading.source import PADDING, Source, check_width, quoted, rows_per_batch
from foldwise.errors import InputError

_LONGEST_FIELD = 2**31 - 1
_SNIFFED_CHARACTERS = 200_000


def open_delimited(path: Path, options: ReadOptions, find_layout: FindLayout) -> Source:
    skipped = 0 if isinstance(options.header, bool | None) else options.header - 1
    dialect = sniff(_first_lines(path, options.encoding, skipped), options.delimiter)
    head = head_of(_rows(path, options.encoding, dialect, HEAD_ROWS, skipped), skipped)
    check_width(max(len(row.cells) for row in head))
    layout = find_layout(head)
    if not options.delimiter and not layout.recognised:
        titles = [row.cells for row in head if row.line < layout.first_line]
        check_settled([row.cells for row in head[len(titles) :]], dialect.separator, *titles[-1:])
    size = rows_per_batch(len(layout.names))
    source = grid_source(lambda: _rows(path, options.encoding, dialect, size, skipped), layout, "line")
    if dialect.separator != "," and len(layout.names) > 1:
        source.notes.insert(0, f"Fields are separated by {describe(dialect.separator)}.")
    return source


def _first_lines(path: Path, encoding: str | None, skipped: int) -> list[str]:
    lines: list[str] = []
    length, quotes = 0, 0
    with open_text(path, encoding) as text:
        for line in filter(str.strip, islice(text, skipped, None)):
            lines.append(line)
            length, quotes = length + len(line), quotes + line.count('"')
            # A sample that ends inside a quoted field would mislead the sniffer.
            whole = len(lines) >= HEAD_ROWS and quotes % 2 == 0
            if whole or (length > _SNIFFED_CHARACTERS and len(lines) > 2):
                break
    if lines and 3 * lines[0].count("\0") > len(lines[0]):
        raise InputError("This is not plain text. If it is UTF-16, set data.encoding=utf-16-le to read it.")
    return lines


def _rows(path: Path, encoding: str | None, dialect: Dialect, size: int, skipped: int) -> Iterator[Rows]:
    with open_text(path, encoding) as text:
        rest = islice(text, skipped, None)
        line = skipped + 1
        while lines := list(islice(rest, size)):
            if dialect.quote and any(dialect.quote in one for one in lines):
                rows, line = _split_quoted(lines, rest, line, dialect)
            else:
                rows, line = _split_plain(lines, line, dialect.separator), line + len(lines)
            yield rows


def _split_plain(lines: list[str], first: int, separator: str) -> Rows:
    """Without quotes a line is a row, and Arrow splits it several times faster than the csv module."""
    text = pa.array(lines, TEXT)
    if separator == WHITESPACE:
        fields = pc.ascii_split_whitespace(pc.utf8_trim(text, PADDING))
    else:
        fields = pc.split_pattern(text, separator)
    return Rows(fields, np.arange(first, first + len(lines)))


def _split_quoted(lines: list[str], rest: Iterator[str], first: int, dialect: Dialect) -> tuple[Rows, int]:
    """The rows that start in `lines` (the last may run on into `rest`), and the next line's number."""
    csv.field_size_limit(_LONGEST_FIELD)
    separator = " " if dialect.separator == WHITESPACE else dialect.separator
    if dialect.separator == WHITESPACE:
        tidied = (line.replace("\t", " ").strip() + "\n" for line in chain(lines, rest))
    else:
        # Strict parsing stops a stray quote from swallowing rows, but objects to padding after a closing one.
        padding = re.compile(rf'(?<!")" +(?={re.escape(separator)}|$)')
        tidied = (padding.sub('"', line) if '" ' in line else line for line in chain(lines, rest))
    reader = csv.reader(
        tidied,
        delimiter=separator,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        skipinitialspace=True,
        strict=True,
    )
    records, starts = [], []
    try:
        while reader.line_num < len(lines):
            starts.append(first + reader.line_num)
            records.append(next(reader))
    except csv.Error:
        raise InputError(
            f"On line {starts[-1]}, a quotation mark is not closed where its field ends: "
            f"{quoted(lines[starts[-1] - first].strip())}. Inside a quoted field, write the mark twice."
        ) from None
    return Rows(pa.array(records, pa.list_(TEXT)), np.array(starts)), first + reader.line_num
