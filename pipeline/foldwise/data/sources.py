"""The files behind a data set, found without reading them."""

from pathlib import Path
from typing import cast

from foldwise.config.settings import Data, Settings
from foldwise.data import downloads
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
    return [existing(key, Path(path)) for key, path in paths.items() if path]


def existing(what: str, path: Path) -> Path:
    if path.is_file():
        return path
    if path.is_dir():
        raise InputError(f"{what}: {path} is a folder, not a file.")
    if not path.parent.is_dir():
        raise InputError(f"{what}: {path} does not exist, nor does its folder.")
    hint = f" To sweep over files, write '{what}=choice(a.csv,b.csv)'." if "," in path.name else ""
    beside = sorted(other.name for other in path.parent.iterdir() if not other.name.startswith("."))
    raise InputError(f"{what}: {path} does not exist. {unknown('file', path.name, beside)}{hint}")


def _corpus_name(data: Data) -> downloads.CorpusName:
    return cast(downloads.CorpusName, data.source)
