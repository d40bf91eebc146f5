import openpyxl
import pytest

from foldwise.data.reading import ReadOptions, read_table
from foldwise.errors import InputError


@pytest.fixture
def write(tmp_path):
    """Write text or bytes exactly as given."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    def read(content, name="table.csv", *, names=(), **options):
        return read_table(write(content, name), ReadOptions(**options), names=names)

    return read


@pytest.fixture
def refusal(read):
    def refusal(*args, **kwargs):
        with pytest.raises(InputError) as caught:
            read(*args, **kwargs)
        return str(caught.value)

    return refusal


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook
