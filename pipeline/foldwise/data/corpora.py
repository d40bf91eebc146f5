"""Readers for the RCV1 and Reuters-21578 corpora, in the layouts in which they are distributed."""

import gzip
import sys
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from foldwise.data.documents import Documents, count_terms
from foldwise.data.downloads import corpus_files
from foldwise.errors import InputError

_UNREADABLE = (OSError, EOFError, UnicodeDecodeError, zlib.error, zipfile.BadZipFile)


@dataclass(frozen=True)
class Corpus:
    """Documents in file order, each with its sorted labels."""

    ids: list[str]
    documents: Documents
    labels: list[list[str]]


def read_rcv1(folder_or_token_file: Path) -> Corpus:
    """Read LYRL2004 token files and their topics. A document without topics gets an empty list."""
    *token_files, qrels = corpus_files("rcv1", folder_or_token_file)
    topics = _read_qrels(qrels)
    file_of: dict[str, Path] = {}

    def texts() -> Iterator[str]:
        for file in token_files:
            for identifier, text in _read_token_file(file):
                if identifier in file_of:
                    raise InputError(
                        f"Document {identifier} of '{file}' is already in '{file_of[identifier]}'."
                    )
                file_of[identifier] = file
                yield text

    documents = count_terms(texts())
    if topics.keys().isdisjoint(file_of):
        raise InputError(f"'{qrels}' gives a topic to none of the {len(file_of):,} documents.")
    labels = [sorted(set(topics.get(identifier, ()))) for identifier in file_of]
    return Corpus(list(file_of), documents, labels)


def read_reuters(path: Path) -> Corpus:
    """Read NLTK's reuters.zip or its unpacked folder, in the order of cats.txt."""
    first = corpus_files("reuters", path)[0]
    try:
        if first.name == "cats.txt":
            return _read_stories(first.parent, lambda name: (first.parent / name).read_bytes())
        with zipfile.ZipFile(first) as archive:
            prefix = "" if "cats.txt" in archive.namelist() else "reuters/"
            return _read_stories(first, lambda name: archive.read(prefix + name))
    except _UNREADABLE as error:
        raise _damaged(first, error) from error


def _read_stories(source: Path, read: Callable[[str], bytes]) -> Corpus:
    def text_of(name: str) -> str:
        try:
            return read(name).decode("latin-1")
        except (KeyError, FileNotFoundError):
            raise InputError(f"'{source}' lacks {name}: it is not NLTK's whole Reuters corpus.") from None

    entries = [fields for line in text_of("cats.txt").splitlines() if (fields := line.split())]
    if not entries:
        raise InputError(f"cats.txt in '{source}' lists no story.")
    ids = [fields[0] for fields in entries]
    return Corpus(ids, count_terms(map(text_of, ids)), [sorted(set(fields[1:])) for fields in entries])


def _read_token_file(file: Path) -> Iterator[tuple[str, str]]:
    identifier: str | None = None
    body: list[str] | None = None
    for number, line in _numbered_lines(file):
        if body is not None and line[0] != ".":
            body.append(line)
            continue
        fields = line.split()
        if not fields:
            continue
        if identifier is not None and body is None:
            if fields != [".W"]:
                raise _unexpected(file, number, line, "'.W'")
            body = []
        elif len(fields) == 2 and fields[0] == ".I":
            if identifier is not None:
                yield identifier, "".join(body or ())
            identifier, body = fields[1], None
        else:
            raise _unexpected(file, number, line, "'.I' and a document's id")
    if identifier is None:
        raise InputError(f"'{file}' holds no document.")
    if body is None:
        raise InputError(f"'{file}' is cut short: document {identifier} has no '.W' line.")
    yield identifier, "".join(body)


def _read_qrels(file: Path) -> dict[str, list[str]]:
    topics = defaultdict(list)
    for number, line in _numbered_lines(file):
        match line.split():
            case [topic, identifier, "1"]:
                topics[identifier].append(sys.intern(topic))
            case [] | [_, _, "0"]:
                continue
            case _:
                raise _unexpected(file, number, line, "a topic, a document's id and 1")
    return topics


def _numbered_lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        # Detect gzip by content, not by name: browsers may unpack a download without renaming it.
        with file.open("rb") as raw:
            opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
        with opener(file, "rt", encoding="utf-8-sig") as lines:
            yield from enumerate(lines, start=1)
    except _UNREADABLE as error:
        raise _damaged(file, error) from error


def _unexpected(file: Path, number: int, line: str, expected: str) -> InputError:
    return InputError(f"'{file}', line {number:,}: expected {expected}, found {line.strip()[:60]!r}.")


def _damaged(file: Path, error: Exception) -> InputError:
    return InputError(f"Cannot read '{file}' ({error}). If it is damaged, delete it and fetch it again.")
