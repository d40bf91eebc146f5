"""The files behind a data set, found without reading them."""

import os
import re
from pathlib import Path
from typing import cast

from foldwise.config.settings import Data, Settings
from foldwise.data import downloads, partitions
from foldwise.errors import InputError, unknown


def is_corpus(data: Data) -> bool:
    """Whether the data are in a corpus's native file format. Reuters may also come as a table."""
    if data.source == "reuters" and data.path:
        return Path(data.path).is_dir() or Path(data.path).suffix.lower() == ".zip"
    return data.source in ("rcv1", "reuters")


def corpus_path(data: Data) -> Path:
    return Path(data.path) if data.path else downloads.fetch(_corpus_name(data))


def files(settings: Settings) -> list[Path]:
    data = settings.data
    if is_corpus(data):
        if data.path and not Path(data.path).exists():
            existing("data.path", Path(data.path))
        return downloads.corpus_files(_corpus_name(data), corpus_path(data))
    paths = {"data.path": data.path, "holdout.path": settings.holdout.path}
    return [file for key, path in paths.items() if path for file in files_at(key, Path(path))]


def files_at(what: str, path: Path) -> list[Path]:
    return partitions.parts_of(path) if partitions.is_parted(existing(what, path)) else [path]


def url_of(given: str | None) -> str:
    if not (url := given or os.environ.get("FOLDWISE_DATA_URL")):
        raise InputError("data.query needs a database: give data.url, or set FOLDWISE_DATA_URL.")
    return url


def existing(what: str, path: Path) -> Path:
    if not path.exists() and re.search(r"(^|/)[\w+]+:/", str(path)):  # not quoted: it may hold a password
        raise InputError(f"{what} takes a file, not a URL. For a database, give data.url and data.query.")
    if path.is_file() or (partitions.is_parted(path) and partitions.parts_of(path)):
        return path
    if not path.parent.is_dir():
        raise InputError(f"{what}: {path} does not exist, nor does its folder.")
    hint = f" To sweep over files, write '{what}=choice(a.csv,b.csv)'." if "," in path.name else ""
    beside = sorted(other.name for other in path.parent.iterdir() if not other.name.startswith("."))
    raise InputError(f"{what}: {path} does not exist. {unknown('file', path.name, beside)}{hint}")


def _corpus_name(data: Data) -> downloads.CorpusName:
    return cast(downloads.CorpusName, data.source)
