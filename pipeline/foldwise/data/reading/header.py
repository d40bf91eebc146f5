"""Where the table starts among the first rows of a grid, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_high

from foldwise.data.reading.dates import ANY_DATE
from foldwise.data.reading.missing import MissingRule
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.source import clean_name, counted, quoted
from foldwise.data.reading.table import Column
from foldwise.errors import InputError

HEAD_ROWS = 100
STRAY_SEPARATORS = "[,;]*"
_VALUE = re.compile(
    rf"[-+\u2212(]?[$€£]?[.,]?\d[\d.,\u00a0\u202f]*([eE][-+]?\d+)?[-)%]?|[-+]?(?i:inf|infinity|true|false)|{ANY_DATE}"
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
    names: list[str]  # "" where a column has none
    has_header: bool
    first_line: int  # of the header, or else of the data
    data_line: int
    fewest_fields: int  # a row may lack only the unnamed columns at its end
    notes: tuple[str, ...] = ()
    recognised: bool = False  # the header has names that were expected


FindLayout = Callable[[Sequence[Row]], Layout]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a date or a boolean, rather than a name."""
    return _VALUE.fullmatch(cell) is not None


class _Head:
    """The first rows, with what they show about each column."""

    def __init__(self, rows: Sequence[Row], options: ReadOptions) -> None:
        self.rows = rows
        self.missing = set(MissingRule.of(options).in_values.to_pylist())
        self.usual_fill = median_high(len(row.filled) for row in rows[len(rows) // 2 :])
        balance: Counter[int] = Counter()
        for row in rows[max(len(rows) // 2, 1) :][:20]:
            balance.update(
                {i: 1 if is_value(c) else -1 for i, c in row.filled.items() if c not in self.missing}
            )
        self.value_columns = {index for index, votes in balance.items() if votes > 0}

    def evidence(self, row: Row) -> tuple[int, int]:
        """How many words, and how many values, the row has in columns of values."""
        cells = [c for i, c in row.filled.items() if i in self.value_columns and c not in self.missing]
        values = sum(map(is_value, cells))
        return len(cells) - values, values

    def is_labels(self, row: Row) -> bool:
        words, values = self.evidence(row)
        return words > 0 and values == 0

    def is_wide(self, row: Row) -> bool:
        unnamed_index = list(row.filled) == [1] and self.usual_fill == 2 and 0 in self.rows[-1].filled
        return 2 * len(row.filled) > self.usual_fill or unnamed_index

    def start(self) -> int:
        """The first row past any titles, export details or group names."""
        start = next(index for index, row in enumerate(self.rows) if self.is_wide(row))
        for index in range(start + 1, min(start + 10, len(self.rows) - 1)):
            above = max(len(row.filled) for row in self.rows[:index])
            if above >= self.usual_fill:
                break
            if self.is_labels(self.rows[index]) and len(self.rows[index].filled) >= self.usual_fill:
                return index
        return start

    def first_data(self) -> int:
        """Without a header, a sparse first row is data, unless it is a lone phrase."""
        return next(
            index
            for index, row in enumerate(self.rows)
            if self.is_wide(row)
            or len(row.filled) > 1
            or self.evidence(row)[1]
            or len(row.cells) >= self.usual_fill
        )

    def naming(self, names: Collection[str], stop: int) -> int | None:
        """The row that has most of these names."""
        hits = [len({clean_name(c) for c in row.cells}.intersection(names)) for row in self.rows[:stop]]
        start = self.start()
        best = max(range(len(hits)), key=lambda index: (hits[index], index == start))
        return best if hits[best] else None

    def repeats_below(self, index: int) -> bool:
        row, below = self.rows[index], self.rows[index + 1 :]
        repeated = sum(any(other.filled.get(i) == cell for other in below) for i, cell in row.filled.items())
        return 2 * repeated > len(row.filled)

    def is_units(self, row: Row) -> bool:
        if not self.is_labels(row) or any(map(is_value, row.filled.values())):
            return False
        bare = {index for index, cell in row.filled.items() if not _BRACKETED.fullmatch(cell)}
        return not bare or (bare <= self.value_columns and len(bare) > 1)

    def with_header(self, index: int, *, recognised: bool = False) -> Layout:
        row = self.rows[index]
        names = [clean_name(row.filled.get(i, "")) for i in range(len(row.cells))]
        notes, data_line = _title_note(index), row.line + 1
        if index + 2 < len(self.rows) and self.is_units(units := self.rows[index + 1]):
            notes, data_line = (
                (*notes, f"Skipped the row of units below the header (row {units.line})."),
                units.line + 1,
            )
        return Layout(names, True, row.line, data_line, max(row.filled) + 1, notes, recognised)

    def without_header(self) -> Layout:
        index = self.first_data()
        rows = self.rows[index:]
        width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
        used = max(max(row.filled) + 1 for row in rows if len(row.cells) == width)
        notes = (*_title_note(index), "There is no header: columns are called 0, 1, ...")
        return Layout([""] * width, False, rows[0].line, rows[0].line, used, notes)


def _title_note(rows: int) -> tuple[str, ...]:
    return (f"Skipped {counted(rows, 'title row')} above the table.",) if rows else ()


def _counts_up(head: _Head, row: Row) -> bool:
    """Whether the row is a header that numbers its columns, like the 0,1,2 that pandas writes."""
    width = len(row.cells)
    if width < 3 or row.cells not in ([str(first + index) for index in range(width)] for first in (0, 1)):
        return False
    others = [other for other in head.rows if other is not row]
    if others and (width >= 5 or not any(all(map(str.isdecimal, other.cells)) for other in others)):
        return True
    if row.cells[0] == "0":
        raise _header_or_data(row)
    return False


def _header_or_data(row: Row) -> InputError:
    return InputError(
        f"Line {row.line} may be the header or data: {quoted(', '.join(row.cells))}. "
        "Set data.header=true or data.header=false to say which."
    )


def _as_told(head: _Head, header: bool | int) -> Layout:
    if header is False:
        return head.without_header()
    if header is True:
        return head.with_header(head.start())
    if head.rows[0].line != header:
        raise InputError(
            f"data.header={header} points at an empty line; the next with text is {head.rows[0].line}."
        )
    return head.with_header(0)


def find_layout(rows: Sequence[Row], options: ReadOptions, names: Collection[str]) -> Layout:
    """The layout of a file never seen before; `names` are those that the user's settings mention."""
    head = _Head(rows, options)
    if options.header is not None:
        return _as_told(head, options.header)
    start = head.start()
    row = rows[start]
    positions = {str(index) for index in range(len(row.cells))}
    named = head.naming(set(names) - positions, start + 1)
    if named is None and start + 1 < len(rows) and head.is_labels(row):  # group names may fill a whole row
        named = head.naming(set(names) - positions, start + 2)
    if named is not None:
        return head.with_header(named, recognised=True)
    words, values = head.evidence(row)
    if _counts_up(head, row) or words >= max(values, 1):
        return head.with_header(start)
    if words and positions.isdisjoint(names):
        raise _header_or_data(row)
    by_position = bool(names) and positions.issuperset(names)
    if values or by_position or head.repeats_below(start) or all(map(is_value, row.filled.values())):
        return head.without_header()
    return head.with_header(start)


def find_layout_like(
    rows: Sequence[Row],
    options: ReadOptions,
    columns: Sequence[Column],
    file_columns: Sequence[str],
    had_header: bool,
) -> Layout:
    """The layout of a file that should have the columns of the training file."""
    head = _Head(rows, options)
    if not had_header:
        return _by_position(head, options, columns, file_columns)
    if options.header is False:
        layout = head.without_header()
        _check_fields(layout, len(file_columns))
        names = [*file_columns, *layout.names[len(file_columns) :]][: len(layout.names)]
        return replace(
            layout, names=names, notes=("There is no header: columns are taken in training's order.",)
        )
    named = head.naming(file_columns, len(rows))
    if named is not None:
        return head.with_header(named, recognised=True)
    first = rows[head.start()]
    if options.header is None and not head.evidence(first)[0] and any(map(is_value, first.cells)):
        raise InputError(
            f"There is no header with the names used in training, such as {quoted(file_columns[0])}. "
            "If the columns are in training's order, set data.header=false to take them so."
        )
    return head.with_header(head.start())


def _by_position(
    head: _Head, options: ReadOptions, columns: Sequence[Column], file_columns: Sequence[str]
) -> Layout:
    start = head.start()
    first = head.rows[start]
    typed = [first.filled.get(int(c.name), "") for c in columns if c.kind != "text" and c.name.isdecimal()]
    all_words = bool(typed) and not any(is_value(cell) or cell in head.missing for cell in typed)
    numbered = options.header is None and _counts_up(head, first)
    if numbered or options.header or (all_words and head.is_labels(first)):
        layout = head.with_header(start)
        if {column.name for column in columns} <= set(layout.names):
            return layout
        note = "Training had no header, so columns are taken by position."
        layout = replace(layout, names=[""] * len(layout.names), notes=(*layout.notes, note))
    else:
        layout = head.without_header()
    _check_fields(layout, max((int(name) + 1 for name in file_columns if name.isdecimal()), default=0))
    return replace(layout, names=[str(index) for index in range(len(layout.names))])


def _check_fields(layout: Layout, expected: int) -> None:
    if layout.fewest_fields > expected or len(layout.names) < expected - 1:
        raise InputError(
            f"Rows have {counted(len(layout.names), 'field')}, but the training file had {expected}. Columns "
            "without names are taken by position, so only the last may be left out. See also data.separator."
        )
