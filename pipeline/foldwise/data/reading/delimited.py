"""Reads CSV, TSV and space-separated text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import TEXT
from foldwise.data.reading.grid import Rows, first_rows, grid_source
from foldwise.data.reading.header import HEAD_ROWS, Expected, Layout, find_layout, is_value
from foldwise.data.reading.opening import OtherEncoding, lines_of
from foldwise.data.reading.options import WHITESPACE, ReadOptions, setting
from foldwise.data.reading.table import PADDING, Source, rows_per_batch, show
from foldwise.errors import InputError

_DETECTED = ",|;\t"
_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", WHITESPACE: "spaces"}


class _Syntax(NamedTuple):
    separator: str
    quote: str | None = '"'
    escape: str | None = None
    tabbed_header: str | None = None  # the one line that only tabs divide, above rows that spaces divide


def open_delimited(path: Path, options: ReadOptions, expected: Expected) -> Source:
    csv.field_size_limit(2**31 - 1)
    if expected.trained is not None:
        options = _for_later_file(path, options, expected)
    syntax = _detect_syntax(path, options)
    head = first_rows(_rows(path, options, syntax, HEAD_ROWS), options)
    layout = find_layout(head, options, expected)
    titles = [row.cells for row in head if row.line < layout.first_line]
    body = [row.cells for row in head if row.line >= layout.data_line]
    row_names = layout.has_header and _has_row_names(body, layout, syntax.separator, path, options)
    is_sure = layout.has_expected_names and (
        syntax.separator != "\t" or (len(layout.names) > 2 and len(head[-1].cells) >= layout.min_fields)
    )
    if not options.delimiter and not is_sure and not row_names:
        _check_unambiguous([row.cells for row in head[len(titles) :]], syntax.separator, *titles[-1:])

    def rows() -> Iterator[Rows]:
        for fields, lines in _rows(path, options, syntax, rows_per_batch(len(layout.names))):
            yield Rows(pc.list_slice(fields, 1) if row_names else fields, lines)

    source = grid_source(rows, layout, "line")
    if row_names:
        source.notes.append("Skipped the row names: each row's first field, which the header does not name.")
    if syntax.separator != "," and len(layout.names) > 1:
        source.notes.insert(0, f"Fields are separated by {_describe(syntax.separator)}.")
    return replace(source, separator=syntax.separator) if len(layout.names) > 1 else source


def _has_row_names(
    body: Sequence[Sequence[str]], layout: Layout, separator: str, path: Path, options: ReadOptions
) -> bool:
    """Whether rows start with a name of their own that the header has no field for, as R writes them."""
    width = len(layout.names)
    names = {row[0] for row in body} - {""}
    if len(names) < len(body) or any(len(row) != width + 1 for row in body):
        return False
    if not layout.names[-1] or not any(row[-1].strip(",;") for row in body):  # only a trailing separator
        return False
    filled = filter(str.strip, islice(lines_of(path, options.encoding), layout.first_line - 1, None))
    if all(line.startswith('"') for line in islice(filled, 2)):
        return True
    # Without R's quotes, a decimal comma or a space within a value may have added the field.
    may_be_words = separator != WHITESPACE
    fit = all(name.isdecimal() or (may_be_words and not is_value(name)) for name in names)
    return fit and len(body) > 1 and separator != ","


def _for_later_file(path: Path, options: ReadOptions, expected: Expected) -> ReadOptions:
    """Keeps training's separator and header line only if they suit this file."""
    lines = list(islice(lines_of(path, options.encoding), options.lines_to_skip + HEAD_ROWS))
    separator = options.delimiter
    if not separator and not options.header:
        return options
    by_name = expected.had_header and options.header is not False
    found = {
        mark: [expected.count_in(row) if by_name else len(row) for row in _split_loosely(lines, mark)] or [0]
        for mark in [*_DETECTED, separator or ","]
    }
    best = {
        mark: max(counts) if by_name else -abs(mode(counts) - len(expected.names))
        for mark, counts in found.items()
    }
    one_column = separator == WHITESPACE and len(set(best.values())) == 1  # its values may hold spaces
    if separator and (best[separator] < max(best.values()) or one_column):
        separator = None
    header = expected.header_setting(options, [max(counts) for counts in zip(*found.values(), strict=True)])
    return options.model_copy(update={"separator": separator, "header": header})


def _split_loosely(lines: Iterable[str], separator: str) -> list[list[str]]:
    """One row per line, whatever its quotes."""
    if separator == WHITESPACE:
        lines, separator = (line.replace("\t", " ").strip() for line in lines), " "
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def _detect_syntax(path: Path, options: ReadOptions) -> _Syntax:
    """Picks the separator and quoting that parse the start of the file best.

    csv.Sniffer is not used: title rows and apostrophes mislead it, and it misses backslash escapes.
    """
    filled = filter(str.strip, islice(lines_of(path, options.encoding), options.lines_to_skip, None))
    lines = list(islice(filled, HEAD_ROWS))
    if lines and 3 * lines[0].count("\0") > len(lines[0]):
        raise OtherEncoding(
            "This is not plain text. If it is UTF-16, set data.encoding=utf-16-le to read it."
        )
    if any('"' in line for line in lines):  # one quoted field may span all of those lines
        lines += islice(filled, 50 * HEAD_ROWS)
    separator = options.delimiter or max(_DETECTED, key=lambda candidate: _consistency(lines, candidate))
    sample, edge = "".join(lines[:HEAD_ROWS]), re.escape(separator)
    if (
        len(lines) > 1
        and options.delimiter in (None, WHITESPACE)
        and (spaced := _spaced(lines[:HEAD_ROWS], separator))
    ):
        escaped = [spaced._replace(escape="\\")] if '\\"' in sample else []
        return _first_that_parses(path, options, [*escaped, spaced])
    if '"' not in sample and separator != WHITESPACE:
        paired = all(line.count("'") % 2 == 0 for line in lines[:HEAD_ROWS])
        if paired and re.search(f"(?m)(^|{edge}) ?'", sample) and not _has_quoted_field(path, options, edge):
            return _first_that_parses(path, options, [_Syntax(separator, "'"), _Syntax(separator)])
        return _Syntax(separator)
    candidates = [_Syntax(separator)]
    if '\\"' in sample:
        candidates.append(_Syntax(separator, escape="\\"))
    if separator == "\t":  # TSV files often use quotation marks as ordinary characters
        has_quoted_field = re.search('(?m)(^|\t) *"', sample)
        candidates.insert(len(candidates) if has_quoted_field else 0, _Syntax(separator, quote=None))
    return _first_that_parses(path, options, candidates)


def _spaced(lines: Sequence[str], separator: str) -> _Syntax | None:
    """Spaces are detected only below R's quoted names, or where tabs divide the header but not the rows."""
    if re.match(r'"[^"]*"(( "[^"]*")+\s*\n|\n"[^"]*" [^\s,;|])', lines[0] + lines[1]):
        return _Syntax(WHITESPACE)
    if separator not in ("\t", WHITESPACE):
        return None
    names, *by_tabs = map(len, _split_loosely([lines[0].strip(), *lines[1:]], "\t"))
    words, *by_spaces = map(len, _split_loosely(lines, WHITESPACE))
    if names < 2 or mode(by_tabs) >= names or set(by_spaces) not in ({names}, {words}):
        return None
    return _Syntax(WHITESPACE, tabbed_header=None if by_spaces[0] == words else lines[0])


def _has_quoted_field(path: Path, options: ReadOptions, edge: str) -> bool:
    return any(re.search(f'(^|{edge})"', line) for line in lines_of(path, options.encoding) if '"' in line)


def _first_that_parses(path: Path, options: ReadOptions, candidates: Sequence[_Syntax]) -> _Syntax:
    for syntax in candidates:
        with suppress(InputError):
            next(_rows(path, options, syntax, HEAD_ROWS))
            return syntax
    return candidates[0]


def _consistency(lines: Sequence[str], separator: str) -> tuple[int, ...]:
    """Ranks a separator by how few rows have an unusual field count. The other terms break ties."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    widths = [len(row) for row in islice(rows, HEAD_ROWS) if row]
    body = widths[len(widths) // 2 :]
    if not widths or (widths[0] == 1 and sum(width > 1 for width in body) <= 0.75 * len(body)):
        return (-HEAD_ROWS,)
    usual = mode(width for width in widths if width > 1)
    below_titles = widths[widths.index(usual) :]
    next_to_quote = any(f'"{separator}' in line or f'{separator}"' in line for line in lines[:HEAD_ROWS])
    unusual, unusual_below_titles = (len(part) - part.count(usual) for part in (widths, below_titles))
    return -unusual, -unusual_below_titles, next_to_quote, usual


def _check_unambiguous(rows: Sequence[Sequence[str]], separator: str, title: Sequence[str] = ()) -> None:
    """Raises if another separator splits the rows as evenly as the detected one.

    `title` is the row above the table. It may be a header that the detected separator failed to split.
    """
    one_column = max(map(len, rows)) == 1
    # Columns that are lined up with spaces, and have a tab before the last.
    words = [row[0].split() for row in rows]
    aligned = (
        separator == "\t"
        and {len(some) for some in words[1:]} <= {len(words[-1])}
        and sum(map(is_value, words[-1])) > 1
    )
    for other in (";", "\t", "|", ",", WHITESPACE, ":", "~", "^"):
        pattern = r"\s+" if other == WHITESPACE else re.escape(other)
        in_title, *counts = (len(re.findall(pattern, "\0".join(row))) for row in (title, *rows))
        share = counts.count(counts[-1]) / len(counts)
        likely = other in (";", "\t") or (len(title) == 1 and in_title == counts[-1] > 1)
        even = share >= 0.9 if one_column else share == 1 and likely
        if other != separator and counts[-1] and (even or (aligned and other == WHITESPACE)):
            if_so, if_not = (setting("separator", s.replace("\t", "tab")) for s in (other, separator))
            raise InputError(
                f"The fields seem to be separated by {_describe(other)}: {show(separator.join(rows[-1]))}. "
                f"If so, set {if_so} to read them; if not, set {if_not} instead."
            )


def _describe(separator: str) -> str:
    return _NAMES.get(separator, show(separator))


def _rows(path: Path, options: ReadOptions, syntax: _Syntax, size: int) -> Iterator[Rows]:
    rest = islice(lines_of(path, options.encoding), options.lines_to_skip, None)
    first = options.lines_to_skip + 1
    while lines := list(islice(rest, size)):
        if syntax.tabbed_header and syntax.tabbed_header in lines:
            names = _split_loosely([syntax.tabbed_header.strip()], "\t")[0]
            lines[lines.index(syntax.tabbed_header)] = " ".join(f'"{name}"' for name in names)
        if syntax.quote and any(syntax.quote in line for line in lines):
            rows, first = _split_quoted(lines, rest, first, syntax)
        else:
            rows, first = _split_unquoted(lines, first, syntax.separator), first + len(lines)
        yield rows


def _split_unquoted(lines: list[str], first: int, separator: str) -> Rows:
    """Without quotes each line is one row, which Arrow splits several times faster than the csv module."""
    text, numbers = pa.array(lines, TEXT), np.arange(first, first + len(lines))
    if separator == WHITESPACE:
        return Rows(pc.ascii_split_whitespace(pc.utf8_trim(text, PADDING)), numbers)
    return Rows(pc.split_pattern(text, separator), numbers)


def _split_quoted(lines: list[str], rest: Iterator[str], first: int, syntax: _Syntax) -> tuple[Rows, int]:
    """Returns the rows that start in `lines` (the last may continue in `rest`) and the next line number."""
    separator, quote, escape, _ = syntax
    if separator == WHITESPACE:
        separator, text = " ", (line.replace("\t", " ").strip() + "\n" for line in chain(lines, rest))
    else:
        # Strict mode catches unclosed quotes, but also rejects spaces after a closing quote.
        padding = re.compile(rf'(?<!")" +(?={re.escape(separator)}|$)')
        text = (padding.sub('"', line) if '" ' in line else line for line in chain(lines, rest))
    reader = csv.reader(
        text, delimiter=separator, quotechar=quote, escapechar=escape, skipinitialspace=True, strict=True
    )
    records, starts = [], []
    try:
        while reader.line_num < len(lines):
            starts.append(first + reader.line_num)
            records.append(next(reader))
    except csv.Error:
        raise InputError(
            f"On line {starts[-1]}, a quotation mark is not closed at the end of its field: "
            f"{show(lines[starts[-1] - first].strip())}. Double any quotation mark inside a quoted field."
        ) from None
    return Rows(pa.array(records, pa.list_(TEXT)), np.array(starts)), first + reader.line_num
