"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.data.reading.cells import LARGEST_EXACT_INTEGER, TEXT, from_values, spell
from foldwise.data.reading.decoding import open_bytes
from foldwise.data.reading.grid import Rows, grid_source, head_of
from foldwise.data.reading.header import HEAD_ROWS, FindLayout
from foldwise.data.reading.options import ReadOptions, setting
from foldwise.data.reading.source import (
    Batch,
    Source,
    check_width,
    clean_name,
    listed,
    quoted,
    rows_per_batch,
)
from foldwise.errors import InputError, unknown

Sheet = list[list[Any]]


def open_workbook(
    path: Path, options: ReadOptions, find_layout: FindLayout, names: Collection[str]
) -> Source:
    sheets = _read_sheets(path, options.sheet)
    title = _choose(sheets, names)
    sheet = sheets[title]
    check_width(len(sheet[0]))
    skipped = 0 if isinstance(options.header, bool | None) else options.header - 1
    layout = find_layout(head_of(_rows(sheet, HEAD_ROWS, skipped), skipped))
    size = rows_per_batch(len(layout.names))
    grid = grid_source(lambda: _rows(sheet, size, skipped), layout, "row")
    # The text says which rows are data; the values are then taken as the sheet stores them.
    lines = [int(line) for batch in grid.batches() for line in batch.lines]
    cells = [
        from_values([_whole(sheet[line - 1][index]) for line in lines], options.decimal_mark)
        for index in range(len(grid.names))
    ]
    batches = [Batch(cells, np.array(lines))] if lines else []
    return replace(
        grid, batches=lambda: iter(batches), notes=[f"Read the sheet {quoted(title)}.", *grid.notes]
    )


def _read_sheets(path: Path, wanted: str | None) -> dict[str, Sheet]:
    """The wanted sheet, or every visible one that holds anything."""
    import python_calamine as calamine

    with open_bytes(path) as file:
        content = io.BytesIO(file.read())
    try:
        book = calamine.CalamineWorkbook.from_filelike(content)
        titles = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
            and sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
        if wanted is not None:
            if wanted not in book.sheet_names:
                raise unknown("sheet", wanted, book.sheet_names)
            titles = [wanted]
        opened = {title: book.get_sheet_by_name(title) for title in titles}
        sheets = {title: s.to_python(skip_empty_area=False) for title, s in opened.items() if s.height}
    except calamine.CalamineError as error:
        raise InputError(
            f"This is not a workbook that can be read ({error}). If it is text, end its name in .csv."
        ) from None
    if not sheets:
        raise InputError(
            "The workbook is empty." if wanted is None else f"The sheet {quoted(wanted)} is empty."
        )
    return sheets


def _choose(sheets: dict[str, Sheet], names: Collection[str]) -> str:
    """The only sheet with a table, or the one that has most of the names."""

    def merit(sheet: Sheet) -> tuple[int, bool]:
        texts = [[clean_name(spell(cell)) for cell in row] for row in sheet[:HEAD_ROWS]]
        hits = max(len(set(row).intersection(n for n in names if not n.isdecimal())) for row in texts)
        return hits, sum(sum(map(bool, row)) > 1 for row in texts) > 1

    merits = {title: merit(sheet) for title, sheet in sheets.items()}
    best = [title for title in sheets if merits[title] == max(merits.values())]
    if len(best) > 1:
        raise InputError(
            f"Several sheets hold tables: {listed(best)}. Name one, as in {setting('sheet', best[0])}"
        )
    return best[0]


def _rows(sheet: Sheet, size: int, skipped: int) -> Iterator[Rows]:
    for start in range(skipped, len(sheet), size):
        texts = [[spell(cell) for cell in row] for row in sheet[start : start + size]]
        yield Rows(pa.array(texts, pa.list_(TEXT)), np.arange(start + 1, start + 1 + len(texts)))


def _whole(value: Any) -> Any:
    """A sheet stores 3 as 3.0."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < LARGEST_EXACT_INTEGER
    return int(value) if is_whole else value
