"""Turns rows of text, from a delimited file or a sheet, into columns."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import matches
from foldwise.data.reading.header import HEAD_ROWS, Layout, Row, is_value
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.table import PADDING, Batch, Source, check_width, show, skipped_note
from foldwise.errors import InputError, counted

_TOTAL = r"(?i:(grand )?totals?|sum):?"


class Rows(NamedTuple):
    fields: pa.ListArray
    lines: np.ndarray


def first_rows(batches: Iterable[Rows], options: ReadOptions) -> list[Row]:
    """The first non-empty rows, in which to look for the header."""
    head: list[Row] = []
    for fields, lines in batches:
        cells = ([field.strip(PADDING) for field in row] for row in fields.to_pylist())
        head += [row for row in map(Row, lines.tolist(), cells) if row.filled]
        if len(head) >= HEAD_ROWS // 2:
            break
    if not head and options.lines_to_skip:
        raise InputError(f"There is nothing from line {options.header} on. Check data.header.")
    if not head:
        raise InputError("The file is empty.")
    check_width(max(len(row.cells) for row in head[:HEAD_ROWS]))
    return head[:HEAD_ROWS]


def grid_source(read: Callable[[], Iterator[Rows]], layout: Layout, row_word: str) -> Source:
    notes = list(layout.notes)

    def batches() -> Iterator[Batch]:
        found: list[str] = []
        yield from _drop_totals(_to_columns(read(), layout, row_word, found), row_word, found)
        notes.extend(note for note in found if note not in notes)

    taken = set(layout.names)  # a position such as 3 may be another column's name
    names = [name or (f"{i}_" if str(i) in taken else str(i)) for i, name in enumerate(layout.names)]
    return Source(names, batches, notes, row_word, layout.has_header, unnamed=set(names) - taken)


def _to_columns(batches: Iterator[Rows], layout: Layout, row_word: str, notes: list[str]) -> Iterator[Batch]:
    """Transposes the data rows, skipping empty ones and checking each row's field count."""
    width, empty_rows = len(layout.names), 0
    for fields, lines in batches:
        cells = pc.utf8_trim(fields.flatten(), PADDING)
        counts = np.asarray(fields.value_lengths())
        starts = np.cumsum(counts) - counts
        filled = np.asarray(pc.binary_length(cells)) > 0
        for index in range(layout.min_fields, int(counts.max())):
            at = starts[counts > index] + index
            filled[at] &= ~matches(cells.take(at), "[,;]*")  # spreadsheets leave stray trailing separators
        filled_before = np.concatenate([[0], np.cumsum(filled)])
        in_body = lines >= layout.data_line
        keep = in_body & (filled_before[starts + counts] > filled_before[starts])
        too_long = filled_before[starts + counts] > filled_before[starts + np.minimum(counts, width)]
        if (ragged := keep & (too_long | (counts < layout.min_fields))).any():
            row = int(ragged.argmax())
            values = cells.slice(starts[row], counts[row]).to_pylist()
            raise _field_count_error(f"{row_word.capitalize()} {lines[row]}", values, layout)
        empty_rows += int((in_body & ~keep).sum())
        if keep.any():
            starts, counts, columns = starts[keep], counts[keep], []
            for index in range(width):
                at = np.minimum(starts + index, len(cells) - 1)
                absent = (counts <= index) | ~filled[at]
                columns.append(cells.take(pa.array(at, mask=absent if absent.any() else None)))
            _check_header_not_repeated(batch := Batch(columns, lines[keep]), layout, row_word)
            yield batch
    notes += skipped_note(empty_rows, "empty row")


def _check_header_not_repeated(batch: Batch, layout: Layout, row_word: str) -> None:
    named = [(cells, name) for cells, name in zip(batch.cells, layout.names, strict=True) if name]
    if not layout.has_header or len(named) < 2 or all(is_value(name) for _, name in named):
        return
    rows = np.arange(len(batch.lines))
    for cells, name in named:
        rows = rows[np.asarray(pc.equal(cells.take(rows), name).fill_null(False))]
        if not len(rows):
            return
    raise InputError(
        f"{row_word.capitalize()} {batch.lines[rows[0]]} repeats the header, as when files are joined. "
        f"Remove it."
    )


def _field_count_error(where: str, fields: list[str], layout: Layout) -> InputError:
    width, reference = len(layout.names), "header" if layout.has_header else "table"
    detail = f"it starts with {show(fields[0])}. Complete or remove it"
    if extra := [field for field in fields[width:] if field]:
        detail = f"{show(extra[0])} has no column. Put quotes around text that contains the separator"
        if layout.has_header and len(fields) == width + 1:
            detail += ", name the first column if it holds row names"
    return InputError(
        f"{where} has {counted(len(fields), 'field')} where the {reference} has {width}: {detail}, "
        "or check data.separator and data.header."
    )


def _drop_totals(batches: Iterator[Batch], row_word: str, notes: list[str]) -> Iterator[Batch]:
    """Drops a last row made of the label Total and numbers, unless other rows have that label too."""
    last, labelled, rows = None, 0, 0
    for batch in batches:
        if last:
            yield last
        last = batch
        rows += len(batch.lines)
        labelled += sum(matches(column, _TOTAL).sum() for column in batch.cells[:2])
    if last is None:
        return
    label, *others = [text for column in last.cells if (text := column[-1].as_py())]
    if rows > 2 and labelled == 1 and re.fullmatch(_TOTAL, label) and others and all(map(is_value, others)):
        notes.append(f"Skipped the row of totals on {row_word} {last.lines[-1]}.")
        last = Batch([column[:-1] for column in last.cells], last.lines[:-1])
    if len(last.lines):
        yield last
