"""A file, compressed or not, as text."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from foldwise.data.reading.options import setting
from foldwise.data.reading.source import listed, quoted
from foldwise.errors import InputError

_BLOCK = 1 << 20


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX/")]
    if len(names) != 1:
        raise InputError(
            f"The archive must hold one file, but holds {listed(names) or 'none'}. Unpack it first."
        )
    return names[0]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        try:
            return archive.open(_only_member(archive))
        except RuntimeError as error:  # a password, or a method that Python lacks
            raise InputError(f"The archive cannot be opened ({error}). Unpack it first.") from None


_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(str(path), compression="zstd"),
    ".zip": _open_zip,
}
DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def format_suffix(path: Path) -> str:
    """The ending that tells the format: .csv for sales.CSV.gz."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive)).suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in _DECOMPRESSORS else suffix


def open_bytes(path: Path) -> IO[bytes]:
    decompress = _DECOMPRESSORS.get(path.suffix.lower())
    return decompress(path) if decompress else path.open("rb")


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    """The text, with every kind of line end as a newline."""
    codec = "utf-8-sig" if codecs.lookup(encoding or "utf-8").name == "utf-8" else encoding
    try:
        with io.TextIOWrapper(open_bytes(path), encoding=codec) as text:
            yield text
    except UnicodeError:
        raise _wrong_encoding(path, encoding or "UTF-8") from None


def is_utf8(path: Path) -> bool:
    try:
        with open_text(path, None) as text:
            has_wide_characters = "\0" in text.read(4)
            while text.read(_BLOCK):
                pass
    except InputError:
        return False
    return not has_wide_characters


def _wrong_encoding(path: Path, encoding: str) -> InputError:
    with open_bytes(path) as raw:
        start = raw.read(4)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return InputError(
            f"The text is not {encoding}. It starts as UTF-16 does: set data.encoding=utf-16 to read it."
        )
    if start.startswith((b"PK\3\4", b"PAR1", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
        return InputError(
            "This is not text. Give the file the ending of its format: .xlsx, .xls, .parquet or .gz."
        )
    where = ""
    if not codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")):
        with io.TextIOWrapper(open_bytes(path), encoding=encoding, errors="replace") as text:
            for number, line in enumerate(text, 1):
                if (at := line.find("\ufffd")) >= 0:
                    where = f" (line {number}: {quoted(line[max(at - 20, 0) : at + 20].strip())})"
                    break
    return InputError(
        f"The text is not {encoding}{where}. Name its encoding: {setting('encoding', 'cp1252')} for Western "
        "Windows, or another such as cp1251, shift_jis, gb18030 or utf-8."
    )
