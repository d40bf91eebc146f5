"""Rows of text cells, from delimited text or a sheet, cut into the columns that a layout names."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.reading.cells import flags, matches
from foldwise.data.reading.header import HEAD_ROWS, STRAY_SEPARATORS, Layout, Row, is_value
from foldwise.data.reading.source import PADDING, Batch, Source, counted, quoted
from foldwise.errors import InputError

_TOTAL = r"(?i:(grand )?totals?|sum):?"


@dataclass(frozen=True)
class Rows:
    fields: pa.ListArray
    lines: np.ndarray


def head_of(batches: Iterable[Rows], skipped: int = 0) -> list[Row]:
    """The first rows that hold anything."""
    head: list[Row] = []
    for rows in batches:
        for line, fields in zip(rows.lines, rows.fields.to_pylist(), strict=True):
            row = Row(int(line), [field.strip(PADDING) for field in fields])
            if row.filled:
                head.append(row)
        if len(head) >= HEAD_ROWS // 2:
            break
    if not head:
        raise InputError(
            f"There is nothing from line {skipped + 1} on: see data.header."
            if skipped
            else "The file is empty."
        )
    return head[:HEAD_ROWS]


def grid_source(read: Callable[[], Iterator[Rows]], layout: Layout, place: str) -> Source:
    notes = list(layout.notes)

    def batches() -> Iterator[Batch]:
        found: list[str] = []
        yield from _without_totals(_columns(read(), layout, place, found), place, found)
        notes.extend(note for note in found if note not in notes)

    # A position such as 3 may be another column's real name.
    taken = set(layout.names)
    names = [name or (f"{i}_" if str(i) in taken else str(i)) for i, name in enumerate(layout.names)]
    unnamed = {name for name, given in zip(names, layout.names, strict=True) if not given}
    return Source(names, batches, notes, place, layout.has_header, unnamed)


def _columns(batches: Iterator[Rows], layout: Layout, place: str, notes: list[str]) -> Iterator[Batch]:
    width, empty_rows = len(layout.names), 0
    for rows in batches:
        cells = pc.utf8_trim(rows.fields.flatten(), PADDING)
        counts = np.asarray(rows.fields.value_lengths())
        starts = np.cumsum(counts) - counts
        filled = np.asarray(pc.binary_length(cells)) > 0
        for index in range(layout.fewest_fields, int(counts.max())):
            at = starts[counts > index] + index
            filled[at] &= ~matches(cells.take(at), STRAY_SEPARATORS)
        before = np.concatenate([[0], np.cumsum(filled)])
        in_body = rows.lines >= layout.data_line
        keep = in_body & (before[starts + counts] > before[starts])
        overflows = before[starts + counts] > before[starts + np.minimum(counts, width)]
        if (ragged := keep & (overflows | (counts < layout.fewest_fields))).any():
            row = int(ragged.argmax())
            raise _ragged(
                cells[starts[row] : starts[row] + counts[row]].to_pylist(), rows.lines[row], layout, place
            )
        empty_rows += int((in_body & ~keep).sum())
        if keep.any():
            starts, counts = starts[keep], counts[keep]
            columns = []
            for index in range(width):
                at = np.minimum(starts + index, len(cells) - 1)
                absent = (counts <= index) | ~filled[at]
                columns.append(cells.take(pa.array(at, mask=absent if absent.any() else None)))
            yield Batch(columns, rows.lines[keep])
    if empty_rows:
        notes.append(f"Skipped {counted(empty_rows, 'empty row')}.")


def _ragged(fields: list[str], line: int, layout: Layout, place: str) -> InputError:
    width = len(layout.names)
    expected = f"the header has {width}" if layout.has_header else f"the table has {width}"
    if len(fields) > width:
        surplus = next(field for field in fields[width:] if field)
        detail = f"{quoted(surplus)} has no column. Put quotes around text that holds the separator"
    else:
        detail = f"it starts with {quoted(fields[0])}. Complete or remove it"
    return InputError(
        f"{place.capitalize()} {line} has {counted(len(fields), 'field')} where {expected}: {detail}, "
        "or see data.separator and data.header."
    )


def _without_totals(batches: Iterator[Batch], place: str, notes: list[str]) -> Iterator[Batch]:
    """Leave out a last row that says Total and has only numbers besides, unless other rows say so too."""
    last, labelled, rows = None, 0, 0
    for batch in batches:
        if last:
            yield last
        last = batch
        rows += len(batch.lines)
        labelled += sum(int(flags(pc.match_substring_regex(c, f"^{_TOTAL}$")).sum()) for c in batch.cells[:2])
    if last is None:
        return
    label, *others = [text for column in last.cells if (text := column[-1].as_py())]
    if rows > 2 and labelled == 1 and re.fullmatch(_TOTAL, label) and others and all(map(is_value, others)):
        notes.append(f"Skipped the row of totals on {place} {last.lines[-1]}.")
        last = Batch([column[:-1] for column in last.cells], last.lines[:-1])
    if len(last.lines):
        yield last
