"""What an .xlsx sheet holds beside its values. Slow to read, so only asked for when it matters."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

Place = tuple[int, int]


def percentages(content: bytes, title: str) -> set[Place]:
    """The (row, column), from 1, of each number that is displayed as a percentage."""
    return {
        (c.row, c.column)
        for c in _cells(content, title, True)
        if c.value is not None and "%" in c.number_format
    }


def uncomputed(content: bytes, title: str) -> list[Place]:
    """Formulas that were saved without a value, as by a program that cannot calculate them."""
    formulas = {(cell.row, cell.column) for cell in _cells(content, title, False) if cell.data_type == "f"}
    stored = _cells(content, title, True) if formulas else ()
    empty = (cell for cell in stored if cell.value is None and cell.data_type == "n" and hasattr(cell, "row"))
    return sorted(formulas.intersection((cell.row, cell.column) for cell in empty))


def _cells(content: bytes, title: str, values: bool) -> Iterator[Any]:
    import openpyxl  # imported here, so that saved models do not need it

    file = io.BytesIO(content)
    if zipfile.is_zipfile(file) and "xl/workbook.xml" in zipfile.ZipFile(file).namelist():
        for row in openpyxl.load_workbook(file, read_only=True, data_only=values)[title].iter_rows():
            yield from row
