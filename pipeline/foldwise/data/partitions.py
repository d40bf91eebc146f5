"""The files of a table that is kept as many: a folder, or a pattern such as parts/*.parquet."""

import re
from pathlib import Path
from urllib.parse import unquote

from foldwise.errors import InputError

_PARQUET, _CSV = (
    re.compile(rf"\.({kinds})(\.(gz|bz2|xz|zst))?$", re.I) for kinds in ("parquet|pq", "csv|tsv")
)
_WILDCARD = re.compile(r"[*?\[]")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def is_parted(path: Path) -> bool:
    return path.is_dir() or (bool(_WILDCARD.search(str(path))) and not path.exists())


def base_of(path: Path) -> Path:
    """The folder above any wildcard."""
    return next(
        folder for folder in (path, *path.parents) if folder.is_dir() or not _WILDCARD.search(str(folder))
    )


def parts_of(path: Path) -> list[Path]:
    """In the order of their names, with part-2 before part-10. Those in a results folder are left out."""
    base = base_of(path)
    matched = [path] if path == base else base.glob(str(path.relative_to(base)))
    found = {
        file
        for one in matched
        for file in (_tables_in(one) if one.is_dir() else [one])
        if not any(_is_hidden(name) for name in file.relative_to(base).parts) and file.stat().st_size
    }
    outs = {
        folder for folder in {one for file in found for one in file.parents} if (folder / ".lock").exists()
    }
    if not (
        found := {
            file for file in found if not any(base in out.parents and out in file.parents for out in outs)
        }
    ):
        raise InputError(
            f"{path} {'is a folder with no Parquet or CSV file' if path == base else 'matches no file'}."
        )
    parts = sorted(found, key=_in_natural_order)
    if other := next(
        (one for one in parts if bool(_PARQUET.search(one.name)) != bool(_PARQUET.search(parts[0].name))),
        None,
    ):
        raise InputError(
            f"{parts[0]} and {other} are of two formats. Choose one, as in '{base / '**' / '*.parquet'}'."
        )
    return parts


def would_hold(path: Path, file: Path) -> bool:
    """Whether a file that is written there would be read as a part."""
    base, file = base_of(path), file.resolve()
    pattern = str(base.resolve() / path.relative_to(base)).replace("**/", "")
    return file.is_relative_to(base.resolve()) and (
        path == base or file.match(pattern) or ("**" in str(path) and file.match(path.name))
    )


def keys_of(part: Path, base: Path) -> dict[str, str | None]:
    """The columns that Hive's folders stand for, as in year=2030/part-0.parquet."""
    pairs = (name.partition("=") for name in part.relative_to(base).parts[:-1])
    return {
        unquote(key): None if value == _NO_VALUE else unquote(value) for key, equals, value in pairs if equals
    }


def _tables_in(folder: Path) -> list[Path]:
    return [
        file
        for file in folder.rglob("*")
        if file.is_file() and (_PARQUET.search(file.name) or _CSV.search(file.name))
    ]


def _is_hidden(name: str) -> bool:
    """Such as _SUCCESS, _temporary and .part-0.crc."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _in_natural_order(path: Path) -> tuple[list[int | str], str]:
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d+)", str(path)))], str(
        path
    )
