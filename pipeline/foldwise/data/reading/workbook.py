"""Reads Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.data.reading import cell_formats
from foldwise.data.reading.cells import MAX_EXACT_INTEGER, TEXT, format_value, from_values
from foldwise.data.reading.grid import Rows, first_rows, grid_source
from foldwise.data.reading.header import HEAD_ROWS, Expected, find_layout, is_value
from foldwise.data.reading.opening import content_of
from foldwise.data.reading.options import ReadOptions, setting
from foldwise.data.reading.table import Batch, Source, rows_per_batch, show
from foldwise.errors import InputError, unknown

Sheet = list[list[Any]]
# In a larger sheet, formulas are looked for only if a whole column is empty.
_MOST_CELLS_CHECKED = 200_000
_UNCOMPUTED = (
    "has a formula with no saved value. Open the workbook in a spreadsheet program, and save it again."
)


def open_workbook(path: Path, options: ReadOptions, expected: Expected) -> Source:
    content = content_of(path)
    sheets = _read_sheets(content, options.sheet, required=expected.trained is None)
    title = _choose_sheet(sheets, Expected([name for name in expected.names if not name.isdecimal()]))
    sheet = sheets[title]
    names = [expected.count_in(map(format_value, row)) for row in sheet[: options.lines_to_skip + HEAD_ROWS]]
    options = options.model_copy(update={"header": expected.header_setting(options, names)})

    def as_text(size: int) -> Iterator[Rows]:
        for start in range(options.lines_to_skip, len(sheet), size):
            texts = [[format_value(cell) for cell in row] for row in sheet[start : start + size]]
            yield Rows(pa.array(texts, pa.list_(TEXT)), np.arange(len(texts)) + start + 1)

    layout = find_layout(first_rows(as_text(HEAD_ROWS), options), options, expected)
    grid = grid_source(lambda: as_text(rows_per_batch(len(layout.names))), layout, "row")
    # The text only selects the data rows. Their values keep the types that the sheet stores.
    lines = [int(line) for batch in grid.batches() for line in batch.lines]
    wanted = {column.name.casefold() for column in expected.trained or () if column.unit == "%"}
    signed = {at for at, name in enumerate(grid.names, 1) if name.casefold() in wanted}
    for line, column in cell_formats.percentages(content, title) if signed else ():
        if column in signed and isinstance(value := sheet[line - 1][column - 1], float | int):
            sheet[line - 1][column - 1] = f"{100 * value:.12g}%".replace(".", options.decimal_mark)
    cells = [
        from_values([_int_if_whole(sheet[line - 1][index]) for line in lines], options.decimal_mark)
        for index in range(len(grid.names))
    ]
    batches = [Batch(cells, np.array(lines))] if lines else []
    empty = [sum(sheet[line - 1][index] == "" for line in lines) for index in range(len(cells))]
    gaps = {at for at, count in enumerate(empty, 1) if count}
    looks = gaps and (len(lines) * len(cells) <= _MOST_CELLS_CHECKED or len(lines) in empty)
    faults = {
        (name := grid.names[column - 1]): f"On row {line}, column {show(name)} {_UNCOMPUTED}"
        for line, column in reversed(cell_formats.uncomputed(content, title) if looks else [])
        if column in gaps and line >= layout.data_line and line <= lines[-1]
    }
    notes = [f"Read the sheet {show(title)}.", *grid.notes]
    return replace(grid, batches=lambda: batches, notes=notes, faults=faults)


def _read_sheets(content: bytes, wanted: str | None, required: bool) -> dict[str, Sheet]:
    """Reads the wanted sheet, or else every visible sheet that is not empty."""
    import python_calamine as calamine  # imported here, so that saved models do not need it

    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None and wanted not in book.sheet_names:
            if required:
                raise unknown("sheet", wanted, book.sheet_names)
            wanted = None
        ordinary = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
        titles = (
            [wanted] if wanted else [s.name for s in book.sheets_metadata if (s.typ, s.visible) == ordinary]
        )
        opened = map(book.get_sheet_by_name, titles)
        sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in opened if sheet.height}
    except calamine.CalamineError as error:
        raise InputError(f"This is not a workbook ({error}). If it is text, rename it to .csv.") from None
    if not sheets:
        raise InputError(f"The sheet {show(wanted)} is empty." if wanted else "The workbook is empty.")
    return sheets


def _choose_sheet(sheets: dict[str, Sheet], expected: Expected) -> str:
    scores = {title: _likeness_to_data(sheet, expected) for title, sheet in sheets.items()}
    best = [title for title in sheets if scores[title] == max(scores.values())]
    if len(best) > 1:
        longest = setting("sheet", max(best, key=lambda title: len(sheets[title])))
        raise InputError(f"Several sheets hold tables: {show(*best)}. Pick one: {longest}")
    return best[0]


def _likeness_to_data(sheet: Sheet, expected: Expected) -> tuple[int, ...]:
    """Ranks a sheet by the names that it has, and then by being a table rather than prose about one."""
    rows = [[format_value(cell) for cell in row] for row in sheet[:HEAD_ROWS]]
    widths, names = [sum(map(bool, row)) for row in rows], [expected.count_in(row) for row in rows]
    at = names.index(max(names))
    in_header = names[at] > 0 and widths[at] > max(widths[:at], default=0)
    # Data has a column of numbers or dates, or one of labels that repeat.
    columns = ([cell for cell in column if cell] for column in zip(*rows, strict=True))
    is_data = any(
        2 * max(sum(map(is_value, cells)), len(cells) - len(set(cells))) >= len(cells) > 1
        for cells in columns
    )
    return names[at], in_header, sum(width > 1 for width in widths) > 1, is_data


def _int_if_whole(value: Any) -> Any:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < MAX_EXACT_INTEGER
    return int(value) if is_whole else value
