"""Opens a file, compressed or not, as bytes or as text."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from foldwise.data.reading.table import show
from foldwise.errors import InputError

READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"The archive must hold one file, but holds {show(*names) or 'none'}. Unzip it.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:  # encrypted, or an unsupported compression method
            raise InputError(f"The archive cannot be opened ({error}). Unzip it first.") from None


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(str(path), compression="zstd"),
    ".zip": _open_zip,
}


def format_suffix(path: Path) -> str:
    """The extension that identifies the format: .csv for sales.CSV.gz."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with _open_zip(path) as member:
            return Path(member.name).suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in _OPENERS else suffix


def open_bytes(path: Path) -> IO[bytes]:
    opener = _OPENERS.get(path.suffix.lower())
    return opener(path) if opener else path.open("rb")


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """Opens the file as text with universal newlines. A decoding error names the first bad line."""
    encoding = encoding or "UTF-8"
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    try:
        with io.TextIOWrapper(open_bytes(path), codec) as text:
            yield text
    except UnicodeError:
        raise InputError(
            f"The file is not {encoding} text{_first_bad_line(path, codec)}. Set data.encoding=cp1252 for "
            "Western Windows, data.encoding=utf-16 for Excel's Unicode text, or another such as shift_jis. "
            "If it is a binary file, give it the right extension: .xlsx, .xls, .parquet or .gz."
        ) from None


def _first_bad_line(path: Path, codec: str) -> str:
    # UTF-16 without a byte-order mark raises even with errors="replace".
    with suppress(UnicodeError), io.TextIOWrapper(open_bytes(path), codec, errors="replace") as text:
        for number, line in enumerate(text, 1):
            if (at := line.find("\ufffd")) >= 0:
                return f" (line {number}: {show(line[max(at - 20, 0) : at + 20].strip())})"
    return ""


def is_utf8(path: Path) -> bool:
    with suppress(UnicodeError), io.TextIOWrapper(open_bytes(path), "utf-8-sig") as text:
        start = text.read(4)
        while text.read(1 << 20):
            pass
        return "\0" not in start  # UTF-16 can be valid UTF-8, with NULs between the letters
    return False
