"""What an .xlsx sheet holds beside its values. Slow to read, so only asked for when it matters."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

Place = tuple[int, int]
# The end of a formula in a sheet's XML, with no value after it.
_WITHOUT_VALUE = re.compile(rb"<(?:/(?:\w+:)?f|(?:\w+:)?f\s[^>]*/)>(?!\s*<(?:\w+:)?v>[^<])")


def percentages(content: bytes, title: str) -> set[Place]:
    """The (row, column), from 1, of each number that is displayed as a percentage."""
    return {
        (c.row, c.column)
        for c in _cells(content, title, True)
        if c.value is not None and "%" in c.number_format
    }


def uncomputed(content: bytes, title: str) -> list[Place]:
    """Formulas that were saved without a value, as by a program that cannot calculate them."""
    # Searching the XML spares most workbooks both passes below.
    if not any(map(_WITHOUT_VALUE.search, _sheets_as_xml(content))):
        return []
    formulas = {(cell.row, cell.column) for cell in _cells(content, title, False) if cell.data_type == "f"}
    stored = _cells(content, title, True) if formulas else ()
    empty = (cell for cell in stored if cell.value is None and cell.data_type == "n" and hasattr(cell, "row"))
    return sorted(formulas.intersection((cell.row, cell.column) for cell in empty))


def _is_xlsx(content: bytes) -> bool:
    file = io.BytesIO(content)
    return zipfile.is_zipfile(file) and "xl/workbook.xml" in zipfile.ZipFile(file).namelist()


def _sheets_as_xml(content: bytes) -> Iterator[bytes]:
    if _is_xlsx(content):
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            yield from (book.read(name) for name in book.namelist() if name.startswith("xl/worksheets/"))


def _cells(content: bytes, title: str, values: bool) -> Iterator[Any]:
    import openpyxl  # imported here, so that saved models do not need it

    if _is_xlsx(content):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values)
        for row in book[title].iter_rows():
            yield from row
