"""The cell cache: batches of cells, found by split and candidate.

A batch file is a line of JSON (its splits, its candidates and a checksum), then a pickle of
{split: {candidate: cell}}.
"""

import json
import pickle
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any

from foldwise.store.files import atomic

SECONDS_BETWEEN_BATCHES = 1.5

Batch = dict[str, dict[str, Any]]


class CellCache:
    """`writer` names this job's batches, so that after a crash it can still tell its own work."""

    def __init__(self, folder: Path, writer: str = "reader") -> None:
        self._folder = folder
        self._writer = writer
        self._unwritten: Batch = {}
        self._last_write = time.monotonic()
        self._load = lru_cache(maxsize=16)(_read_batch)
        # By split: each file, and the candidates in it.
        self._files: dict[str, list[tuple[Path, set[str]]]] = defaultdict(list)
        for path in sorted(folder.glob("[!.]*.cells")):
            splits, candidates = _read_index(path)
            for split in splits:
                self._files[split].append((path, candidates))

    def get(self, split: str, wanted: Collection[str]) -> tuple[dict[str, Any], set[str]]:
        """A split's cells by candidate, at least the `wanted` ones, and which ones this writer computed."""
        cells = dict(self._unwritten.get(split, {}))
        own = set(cells)
        for path, candidates in self._files.get(split, ()):
            found = {} if candidates.isdisjoint(wanted) else self._load(path).get(split, {})
            cells |= found
            if path.name.startswith(f"{self._writer}."):
                own.update(found)
        return cells, own

    def put(self, split: str, cells: dict[str, Any]) -> None:
        self._unwritten.setdefault(split, {}).update(cells)
        if time.monotonic() - self._last_write >= SECONDS_BETWEEN_BATCHES:
            self.flush()

    def flush(self) -> None:
        if self._unwritten:
            body = pickle.dumps(self._unwritten, protocol=5)
            candidates = {candidate for cells in self._unwritten.values() for candidate in cells}
            index = {"splits": list(self._unwritten), "candidates": sorted(candidates)}
            header = json.dumps(index | {"crc": zlib.crc32(body)})
            path = self._folder / f"{self._writer}.{uuid.uuid4().hex[:12]}.cells"
            with atomic(path) as temporary, temporary.open("wb") as file:
                file.writelines([header.encode(), b"\n", body])
            for split in self._unwritten:
                self._files[split].append((path, candidates))
            self._unwritten = {}
        self._last_write = time.monotonic()


def _read_index(path: Path) -> tuple[list[str], set[str]]:
    try:
        with path.open("rb") as file:
            header = json.loads(file.readline())
        return list(header["splits"]), set(header["candidates"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        path.unlink(missing_ok=True)
        return [], set()


def _read_batch(path: Path) -> Batch:
    """A damaged batch is dropped, so that its cells are computed again."""
    try:
        with path.open("rb") as file:
            header, body = json.loads(file.readline()), file.read()
    except FileNotFoundError:
        return {}
    if zlib.crc32(body) != header.get("crc"):
        path.unlink(missing_ok=True)
        return {}
    return pickle.loads(body)
