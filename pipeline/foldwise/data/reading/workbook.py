"""Reads Excel and OpenDocument workbooks."""

import io
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise.data.reading.cells import MAX_EXACT_INTEGER, TEXT, format_value, from_values
from foldwise.data.reading.decoding import open_bytes
from foldwise.data.reading.grid import Rows, first_rows, grid_source
from foldwise.data.reading.header import HEAD_ROWS, FindLayout
from foldwise.data.reading.options import ReadOptions, setting
from foldwise.data.reading.table import Batch, Source, clean_name, rows_per_batch, show
from foldwise.errors import InputError, unknown

Sheet = list[list[Any]]


def open_workbook(path: Path, options: ReadOptions, find: FindLayout, names: Collection[str]) -> Source:
    sheets = _read_sheets(path, options.sheet)
    title = _choose_sheet(sheets, {name for name in names if not name.isdecimal()})
    sheet = sheets[title]

    def as_text(size: int) -> Iterator[Rows]:
        for start in range(options.lines_to_skip, len(sheet), size):
            texts = [[format_value(cell) for cell in row] for row in sheet[start : start + size]]
            yield Rows(pa.array(texts, pa.list_(TEXT)), np.arange(len(texts)) + start + 1)

    layout = find(first_rows(as_text(HEAD_ROWS), options))
    grid = grid_source(lambda: as_text(rows_per_batch(len(layout.names))), layout, "row")
    # The text only selects the data rows. Their values keep the types that the sheet stores.
    lines = [int(line) for batch in grid.batches() for line in batch.lines]
    cells = [
        from_values([_int_if_whole(sheet[line - 1][index]) for line in lines], options.decimal_mark)
        for index in range(len(grid.names))
    ]
    batches = [Batch(cells, np.array(lines))] if lines else []
    return replace(grid, batches=lambda: batches, notes=[f"Read the sheet {show(title)}.", *grid.notes])


def _read_sheets(path: Path, wanted: str | None) -> dict[str, Sheet]:
    """Reads the wanted sheet, or else every visible sheet that is not empty."""
    import python_calamine as calamine  # imported here, so that saved models do not need it

    try:
        with open_bytes(path) as file:
            book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        if wanted is not None and wanted not in book.sheet_names:
            raise unknown("sheet", wanted, book.sheet_names)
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


def _choose_sheet(sheets: dict[str, Sheet], names: set[str]) -> str:
    """Picks the sheet that has the most of these column names, or else the only one with a table."""
    scores = {}
    for title, sheet in sheets.items():
        rows = [[clean_name(format_value(cell)) for cell in row] for row in sheet[:HEAD_ROWS]]
        has_table = sum(sum(map(bool, row)) > 1 for row in rows) > 1
        scores[title] = max(len(names.intersection(row)) for row in rows), has_table
    best = [title for title in sheets if scores[title] == max(scores.values())]
    if len(best) > 1:
        raise InputError(f"Several sheets hold tables: {show(*best)}. Pick one: {setting('sheet', best[0])}")
    return best[0]


def _int_if_whole(value: Any) -> Any:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < MAX_EXACT_INTEGER
    return int(value) if is_whole else value
