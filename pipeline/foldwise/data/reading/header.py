"""Finds the header and the first data row, below any title rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_high, mode

from foldwise.data.reading.dates import ANY_DATE
from foldwise.data.reading.missing import missing_markers
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.table import Column, clean_name, show, skipped_note
from foldwise.data.reading.times import CLOCK
from foldwise.errors import InputError, counted

HEAD_ROWS = 100
_VALUE = re.compile(
    rf"[-+\u2212(]?[$€£]?[.,]?\d[\d.,\u00a0\u202f]*([eE][-+]?\d+)?[-)%]?|[-+]?(?i:inf|infinity|true|false)"
    rf"|{ANY_DATE}|{CLOCK}(?i: ?[ap]m)?"
)
_BRACKETED = re.compile(r"[(\[].*[)\]]")


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    @cached_property
    def filled(self) -> dict[int, str]:
        return {index: cell for index, cell in enumerate(self.cells) if cell.strip(",;")}


@dataclass(frozen=True)
class Layout:
    names: list[str]  # "" for an unnamed column
    has_header: bool
    first_line: int  # of the header, or else of the data
    data_line: int
    min_fields: int  # a row may omit only trailing unnamed columns
    notes: list[str]
    has_expected_names: bool = False


@dataclass(frozen=True)
class Expected:
    """The columns that the settings mention or, for a later file, all those of the training file."""

    names: Collection[str]
    trained: Sequence[Column] | None = None  # the columns that a later file must have
    had_header: bool = True

    @cached_property
    def _folded(self) -> set[str]:
        return {name.casefold() for name in self.names}

    def count_in(self, cells: Iterable[str]) -> int:
        return len(self._folded.intersection(clean_name(cell).casefold() for cell in cells))

    def header_setting(self, options: ReadOptions, names_by_line: Sequence[int]) -> bool | int | None:
        """Training's header line holds for a later file only if that line has the most of the names."""
        if self.trained is None or not self.had_header or not options.header:
            return options.header
        on_line = sum(names_by_line[options.lines_to_skip :][:1])
        return options.header if on_line == max(names_by_line, default=0) > 0 else None


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a boolean, rather than a name."""
    return _VALUE.fullmatch(cell) is not None


class _Head:
    """The first rows of a file. A "value column" is one with mostly numbers, dates or booleans."""

    def __init__(self, rows: Sequence[Row], options: ReadOptions) -> None:
        self.rows = rows
        self.missing = set(missing_markers(options).to_pylist())
        self.typical_filled = median_high(len(row.filled) for row in rows[len(rows) // 2 :])
        balance: Counter[int] = Counter()
        for row in rows[max(len(rows) // 2, 1) :][:20]:
            balance.update(
                {i: 1 if is_value(c) else -1 for i, c in row.filled.items() if c not in self.missing}
            )
        self.value_columns = {index for index, votes in balance.items() if votes > 0}

    def count_words_and_values(self, row: Row) -> tuple[int, int]:
        """Counts the row's words and values in the value columns. Words there suggest a header."""
        cells = [c for i, c in row.filled.items() if i in self.value_columns and c not in self.missing]
        values = sum(map(is_value, cells))
        return len(cells) - values, values

    def looks_like_names(self, row: Row) -> bool:
        words, values = self.count_words_and_values(row)
        return words > 0 and values == 0

    def is_wide(self, row: Row) -> bool:
        """Whether the row has too many filled cells to be a title."""
        unnamed_index = list(row.filled) == [1] and self.typical_filled == 2 and 0 in self.rows[-1].filled
        return 2 * len(row.filled) > self.typical_filled or unnamed_index

    def start(self) -> int:
        """The index of the first row below any titles, export metadata or column group names."""
        start = next(index for index, row in enumerate(self.rows) if self.is_wide(row))
        for index in range(start + 1, min(start + 10, len(self.rows) - 1)):
            above = max(len(row.filled) for row in self.rows[:index])
            if above >= self.typical_filled:
                break
            if (
                self.looks_like_names(self.rows[index])
                and len(self.rows[index].filled) >= self.typical_filled
            ):
                return index
        return start

    def first_data(self) -> int:
        """The first data row of a file without a header. Only a row with a single text cell is a title."""
        return next(
            index
            for index, row in enumerate(self.rows)
            if self.is_wide(row)
            or len(row.filled) > 1
            or self.count_words_and_values(row)[1]
            or len(row.cells) >= self.typical_filled
        )

    def row_with_names(self, names: Collection[str], stop: int) -> int | None:
        """The index of the row, before `stop`, that has the most of these column names."""
        expected, start = Expected(names), self.start()
        hits = [expected.count_in(row.cells) for row in self.rows[:stop]]
        best = max(range(len(hits)), key=lambda index: (hits[index], index == start))
        return best if hits[best] else None

    def repeats_below(self, index: int) -> bool:
        """Whether most cells of the row recur in their columns, as categories do."""
        row, below = self.rows[index], self.rows[index + 1 :]
        repeated = sum(any(other.filled.get(i) == cell for other in below) for i, cell in row.filled.items())
        return 2 * repeated > len(row.filled)

    def is_units(self, row: Row) -> bool:
        if not self.looks_like_names(row) or any(map(is_value, row.filled.values())):
            return False
        bare = {index for index, cell in row.filled.items() if not _BRACKETED.fullmatch(cell)}
        return not bare or (bare <= self.value_columns and len(bare) > 1)

    def with_header(self, index: int, *, has_expected_names: bool = False) -> Layout:
        row = self.rows[index]
        names = [clean_name(row.filled.get(i, "")) for i in range(len(row.cells))]
        notes, data_line = skipped_note(index, "title row"), row.line + 1
        if index + 2 < len(self.rows) and self.is_units(units := self.rows[index + 1]):
            notes.append(f"Skipped the row of units below the header (row {units.line}).")
            data_line = units.line + 1
        return Layout(names, True, row.line, data_line, max(row.filled) + 1, notes, has_expected_names)

    def without_header(self) -> Layout:
        index = self.first_data()
        rows = self.rows[index:]
        width = mode(len(row.cells) for row in rows)
        used = max(max(row.filled) + 1 for row in rows if len(row.cells) == width)
        notes = [*skipped_note(index, "title row"), "There is no header: columns are called 0, 1, ..."]
        return Layout([""] * width, False, rows[0].line, rows[0].line, used, notes)


def _is_numbered_header(head: _Head, row: Row) -> bool:
    """Whether the row is a header that numbers its columns, like the 0,1,2 that pandas writes."""
    width = len(row.cells)
    if width < 3 or row.cells not in ([str(first + index) for index in range(width)] for first in (0, 1)):
        return False
    others = [other for other in head.rows if other is not row]
    if others and (width >= 5 or not any(all(map(str.isdecimal, other.cells)) for other in others)):
        return True
    if row.cells[0] == "0":
        raise _ambiguous_header(row)
    return False


def _ambiguous_header(row: Row) -> InputError:
    return InputError(
        f"Line {row.line} may be the header or data: {show(', '.join(row.cells))}. "
        "Set data.header=true or data.header=false to say which."
    )


def find_layout(rows: Sequence[Row], options: ReadOptions, expected: Expected) -> Layout:
    head, names = _Head(rows, options), expected.names
    if expected.trained is not None and expected.had_header:
        return _layout_by_names(head, options, list(names))
    if expected.trained is not None:
        return _layout_by_position(head, options, expected.trained, list(names))
    if options.header is False:
        return head.without_header()
    if options.header is True:
        return head.with_header(head.start())
    if options.header:
        if rows[0].line != options.header:
            raise InputError(
                f"data.header={options.header} is an empty line; the next with text is {rows[0].line}."
            )
        return head.with_header(0)
    start = head.start()
    row = rows[start]
    positions = {str(index) for index in range(len(row.cells))}
    named = head.row_with_names(set(names) - positions, start + 1)
    # Group names may fill a whole row.
    if named is None and start + 1 < len(rows) and head.looks_like_names(row):
        named = head.row_with_names(set(names) - positions, start + 2)
    if named is not None:
        return head.with_header(named, has_expected_names=True)
    words, values = head.count_words_and_values(row)
    if _is_numbered_header(head, row) or words >= max(values, 1):
        return head.with_header(start)
    if words and positions.isdisjoint(names):
        raise _ambiguous_header(row)
    by_position = bool(names) and positions.issuperset(names)
    if values or by_position or head.repeats_below(start) or all(map(is_value, row.filled.values())):
        return head.without_header()
    return head.with_header(start)


def _layout_by_names(head: _Head, options: ReadOptions, file_columns: Sequence[str]) -> Layout:
    if options.header is False:
        layout = head.without_header()
        _check_fields(layout, len(file_columns))
        names = [*file_columns, *layout.names[len(file_columns) :]][: len(layout.names)]
        return replace(layout, names=names, notes=["There is no header: using the training file's columns."])
    named = head.row_with_names(file_columns, len(head.rows))
    if named is not None:
        return head.with_header(named, has_expected_names=True)
    first = head.rows[head.start()]
    if (
        options.header is None
        and not head.count_words_and_values(first)[0]
        and any(map(is_value, first.cells))
    ):
        raise InputError(
            f"There is no header with the names used in training, such as {show(file_columns[0])}. "
            "If the columns are in the same order as in training, set data.header=false."
        )
    return head.with_header(head.start())


def _layout_by_position(
    head: _Head, options: ReadOptions, columns: Sequence[Column], file_columns: Sequence[str]
) -> Layout:
    start = head.start()
    first = head.rows[start]
    typed = [first.filled.get(int(c.name), "") for c in columns if c.kind != "text" and c.name.isdecimal()]
    all_words = bool(typed) and not any(is_value(cell) or cell in head.missing for cell in typed)
    numbered = options.header is None and _is_numbered_header(head, first)
    if numbered or options.header or (all_words and head.looks_like_names(first)):
        layout = head.with_header(start)
        if {column.name for column in columns} <= set(layout.names):
            return layout
        note = "The training file had no header, so columns are matched by position."
        layout = replace(layout, names=[""] * len(layout.names), notes=[*layout.notes, note])
    else:
        layout = head.without_header()
    _check_fields(layout, max((int(name) + 1 for name in file_columns if name.isdecimal()), default=0))
    return replace(layout, names=[str(index) for index in range(len(layout.names))])


def _check_fields(layout: Layout, expected: int) -> None:
    if layout.min_fields > expected or len(layout.names) < expected - 1:
        raise InputError(
            f"Rows have {counted(len(layout.names), 'field')}, but the training file had {expected}. Columns "
            "without names are matched by position, so only the last may be left out. Check data.separator."
        )
