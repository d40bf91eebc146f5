"""Opens a file, compressed or not, as bytes or as lines of text."""

import codecs
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from foldwise.data.reading.table import show
from foldwise.errors import InputError


class OtherEncoding(InputError):
    """The file's bytes are not text in the encoding that was used."""


def format_suffix(path: Path) -> str:
    """The extension that identifies the format: .csv for sales.CSV.gz."""
    with _explained():
        name = _zipped(path).name if path.suffix.lower() == ".zip" else path.name
    name = name.lower()
    return Path(Path(name).stem if name.endswith((".gz", ".bz2", ".xz", ".zst")) else name).suffix


def content_of(path: Path) -> bytes:
    with _explained(), _open(path, "rb") as file:
        return file.read()


def lines_of(path: Path, encoding: str | None) -> Iterator[str]:
    codec = encoding if encoding and codecs.lookup(encoding).name != "utf-8" else "utf-8-sig"
    with _explained(encoding), _open(path, "rt", codec) as text:
        yield from text


def _open(path: Path, mode: Any, encoding: str = "utf-8") -> IO[Any]:
    from xopen import xopen  # imported here, so that saved models do not need it

    return xopen(_zipped(path) if path.suffix.lower() == ".zip" else path, mode, threads=0, encoding=encoding)


def _zipped(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"The archive must hold one file, but holds {show(*names) or 'none'}. Unzip it.")
        return archive.open(names[0])


@contextmanager
def _explained(encoding: str | None = None) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        at, content = getattr(error, "start", 0), getattr(error, "object", b"")
        near = content[max(at - 20, 0) : at + 20].decode(errors="replace")
        where = f" near {show(near)}" if near else ""
        raise OtherEncoding(
            f"The file is not {encoding or 'UTF-8'} text{where}. Set data.encoding=cp1252 for "
            "Western Windows, data.encoding=utf-16 for Excel's Unicode text, or another such as shift_jis. "
            "If it is a binary file, give it the right extension: .xlsx, .xls or .parquet."
        ) from None
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(f"The file cannot be read ({error}).") from None
