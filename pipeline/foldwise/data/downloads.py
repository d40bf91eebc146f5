"""Locates the files of a public corpus, downloading them on first use."""

import io
import os
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from foldwise.errors import InputError

CorpusName = Literal["rcv1", "reuters"]

_QRELS = "rcv1-v2.topics.qrels"
_RCV1_PARTS = ("train", "test_pt0", "test_pt1", "test_pt2", "test_pt3")
_TIMEOUT_SECONDS = 30
_LYRL2004 = "http://www.ai.mit.edu/projects/jmlr/papers/volume5/lewis04a"
_URLS = {
    "rcv1": [
        f"{_LYRL2004}/a08-topic-qrels/{_QRELS}.gz",
        *(f"{_LYRL2004}/a12-token-files/lyrl2004_tokens_{part}.dat.gz" for part in _RCV1_PARTS),
    ],
    "reuters": ["https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/reuters.zip"],
}
# As NLTK publishes it. None is published for RCV1's token files, and a mirror may hold other files.
_CHECKSUMS = {_URLS["reuters"][0]: "sha256:9a59a43823f02a6e2777075c989a3dc454e4b6f68e0332ee3c0e8264075b62f5"}
_MOST_BYTES = 500_000_000


def corpus_files(name: CorpusName, path: Path | None) -> list[Path]:
    """The files that the corpus's reader reads, in its order. With no path, they are fetched first.

    For RCV1 these are the token files, then the topics. For Reuters they are the archive, or cats.txt and
    then the stories.
    """
    path = fetch(name) if path is None else path
    if not path.exists():
        raise InputError(f"data.path '{path}' does not exist.")
    return _rcv1_files(path) if name == "rcv1" else _reuters_files(path)


def fetch(name: CorpusName) -> Path:
    """Downloads any missing files of the corpus, and returns its cache folder."""
    import pooch

    folder = Path(os.environ.get("FOLDWISE_DATA") or pooch.os_cache("foldwise")).expanduser() / name
    missing = {file: url for file, url in _urls(name).items() if not _packed_or_not(folder / file)}
    for file, url in list(missing.items()):
        try:
            pooch.retrieve(url, known_hash=_CHECKSUMS.get(url), fname=file, path=folder, downloader=_download)
        except (OSError, ValueError) as error:
            listed = "".join(f"\n  {url}" for url in missing.values())
            raise InputError(
                f"Could not download {file} ({error}).\nFetch these files:{listed}\n"
                f"and put them in {folder}, or set data.path to a folder that holds the corpus."
            ) from error
        del missing[file]
    return folder


def _urls(name: CorpusName) -> dict[str, str]:
    mirror = os.environ.get("FOLDWISE_MIRROR", "").rstrip("/")
    urls = {PurePosixPath(url).name: url for url in _URLS[name]}
    return {file: f"{mirror}/{file}" for file in urls} if mirror else urls


class _Limited(io.FileIO):
    def write(self, content: Any, /) -> int:
        if self.tell() + len(content) > _MOST_BYTES:
            raise ValueError(f"it is past the limit of {_MOST_BYTES:,} bytes")
        return super().write(content)


def _download(url: str, target: str, registry: object) -> None:
    import pooch

    # Ask for no encoding, so that a .gz file is not decompressed in transit.
    options = {"timeout": _TIMEOUT_SECONDS, "headers": {"Accept-Encoding": "identity"}, "chunk_size": 1 << 16}
    with _Limited(target, "wb") as file:
        pooch.HTTPDownloader(**options)(url, file, registry)
    # With no checksum to go by, this keeps a proxy's login page out of the cache.
    with Path(target).open("rb") as written:
        if written.read(2) not in (b"\x1f\x8b", b"PK"):
            raise ValueError("the server's answer is not an archive")


def _packed_or_not(file: Path) -> Path | None:
    """The file if it exists, or else its decompressed copy in the same folder."""
    return next((path for path in (file, file.with_suffix("")) if path.exists()), None)


def _rcv1_files(path: Path) -> list[Path]:
    if path.is_dir():
        folder = path
        # A file that is there both packed and unpacked is read once.
        found = [*path.glob("lyrl2004_tokens_*.dat"), *path.glob("lyrl2004_tokens_*.dat.gz")]
        by_name = {file.name.removesuffix(".gz"): file for file in found}
        tokens = [by_name[name] for name in sorted(by_name)]
    else:
        folder, tokens = path.parent, [path]
    if not tokens:
        raise InputError(f"'{folder}' holds no RCV1 token file (lyrl2004_tokens_*.dat or .dat.gz).")
    qrels = _packed_or_not(folder / f"{_QRELS}.gz")
    if qrels is None:
        raise InputError(f"'{folder}' lacks RCV1's topics: put {_QRELS}.gz beside the token files.")
    return [*tokens, qrels]


def _reuters_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if (path / "reuters.zip").is_file():
        return [path / "reuters.zip"]
    for folder in (path, path / "reuters"):
        if (folder / "cats.txt").is_file():
            stories = [file for part in ("test", "training") for file in (folder / part).glob("[!.]*")]
            return [folder / "cats.txt", *sorted(stories)]
    raise InputError(f"'{path}' holds neither NLTK's reuters.zip nor its unpacked folder with cats.txt.")
