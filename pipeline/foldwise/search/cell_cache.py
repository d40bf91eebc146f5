"""The cell cache: batches of cells, found by split and candidate.

A batch file is a line of JSON (its splits, its candidates and a checksum), a line of JSON with
{split: {candidate: cell}}, and the bytes of the cells' arrays. It holds no pickle, so reading a colleague's
cannot run their code.
"""

import json
import math
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.estimators.outputs import Output
from foldwise.search.coefficients import Equation
from foldwise.search.fitting import Cell
from foldwise.store import caching
from foldwise.store.batches import SUFFIX, index_of
from foldwise.store.layout import Out

SECONDS_BETWEEN_BATCHES = 1.5
_CLASSES = {kind.__name__: kind for kind in (Cell, Output, Equation)}


class CellCache:
    """`writer` names this job's batches, so that after a crash it can still tell its own work."""

    def __init__(self, out: Out, context: str, writer: str = "reader") -> None:
        self._out, self._folder, self._writer = out, f"cells/{context}", writer
        self._unwritten: dict[str, dict[str, Any]] = {}
        self._last_write = time.monotonic()
        self._load = lru_cache(maxsize=16)(_read_batch)
        # By split: each file, and the candidates in it.
        self._files: dict[str, list[tuple[Path, set[str]]]] = defaultdict(list)
        for path in caching.files_in(out, self._folder, SUFFIX):
            splits, candidates = index_of(path)
            for split in splits:
                self._files[split].append((path, candidates))

    def get(self, split: str, wanted: Collection[str]) -> tuple[dict[str, Any], set[str]]:
        """The `wanted` cells of a split that are there, by candidate, and which ones this writer computed."""
        cells = {key: cell for key, cell in self._unwritten.get(split, {}).items() if key in wanted}
        own = set(cells)
        for path, candidates in self._files.get(split, ()):
            if not candidates.isdisjoint(wanted):
                with suppress(ValueError, TypeError, KeyError, AttributeError):  # foldwise did not write it
                    batch, arrays = self._load(path)
                    found = {
                        key: _decoded(cell, arrays) for key, cell in batch[split].items() if key in wanted
                    }
                    cells |= found
                    own.update(found if path.name.startswith(f"{self._writer}.") else ())
        return cells, own

    def put(self, split: str, cells: dict[str, Any]) -> None:
        self._unwritten.setdefault(split, {}).update(cells)
        if time.monotonic() - self._last_write >= SECONDS_BETWEEN_BATCHES:
            self.flush()

    def flush(self) -> None:
        if self._unwritten:
            arrays = bytearray()
            batch = {
                split: {key: _encoded(cell, arrays) for key, cell in cells.items()}
                for split, cells in self._unwritten.items()
            }
            body = json.dumps(batch).encode() + b"\n" + arrays
            candidates = {candidate for cells in batch.values() for candidate in cells}
            index = {"splits": list(batch), "candidates": sorted(candidates), "crc": zlib.crc32(body)}
            name = f"{self._folder}/{self._writer}.{uuid.uuid4().hex[:12]}{SUFFIX}"
            path = caching.write(self._out, name, json.dumps(index).encode() + b"\n" + body)
            for split in batch:
                self._files[split].append((path, candidates))
            self._unwritten = {}
        self._last_write = time.monotonic()


def _encoded(value: Any, arrays: bytearray) -> Any:
    """Anything but a plain value or a dict of them becomes a list that starts with its kind."""
    if isinstance(value, np.ndarray):
        # Sums over an array depend on its order in memory, in their last digits.
        order: Any = "F" if np.isfortran(value) else "C"
        place = len(arrays)
        arrays += value.tobytes(order)
        return ["array", value.dtype.str, value.shape, order, place]
    if isinstance(value, tuple):
        return ["tuple", *value]
    if type(value) in _CLASSES.values():
        return [type(value).__name__, {name: _encoded(part, arrays) for name, part in vars(value).items()}]
    return value.item() if isinstance(value, np.generic) else value


def _decoded(value: Any, arrays: bytes) -> Any:
    if not isinstance(value, list):
        return value
    kind, *parts = value
    if kind == "array":
        dtype, shape, order, place = parts
        return np.frombuffer(arrays, dtype, math.prod(shape), place).reshape(shape, order=order).copy(order)
    if kind == "tuple":
        return tuple(parts)
    return _CLASSES[kind](**{name: _decoded(part, arrays) for name, part in parts[0].items()})


def _read_batch(path: Path) -> tuple[dict[str, dict[str, Any]], bytes]:
    """A damaged batch is dropped, so that its cells are computed again."""
    with suppress(OSError):
        header, _, body = path.read_bytes().partition(b"\n")
        if zlib.crc32(body) == json.loads(header)["crc"]:
            batch, _, arrays = body.partition(b"\n")
            return json.loads(batch), arrays
        path.unlink()
    return {}, b""
