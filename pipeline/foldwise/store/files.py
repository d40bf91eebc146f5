"""Atomic file writes: a file is either complete or absent."""

import json
import math
import mmap
import os
import pickle
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_PAGE = 4096


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a temporary path with the same extension, and renames it to `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(plain(content), indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_object(path: Path, content: Any) -> None:
    """Saves an object for later stages of the same run. The file holds its large arrays, then their
    offsets with the pickle, then the offset of that record."""
    spans: list[tuple[int, int]] = []
    with atomic(path) as temporary, temporary.open("wb") as file:

        def keep_in_pickle(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _PAGE:
                return True
            spans.append((file.seek(-file.tell() % _PAGE, os.SEEK_CUR), file.write(buffer.raw())))
            return False

        body = pickle.dumps(content, protocol=5, buffer_callback=keep_in_pickle)
        start = file.tell()
        pickle.dump((spans, body), file)
        file.write(start.to_bytes(8))


def read_object(path: Path) -> Any:
    """Large arrays are memory-mapped read-only, so that workers share one copy of a table."""
    with path.open("rb") as file:
        view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    spans, body = pickle.loads(view[int.from_bytes(view[-8:]) :])
    return pickle.loads(body, buffers=[view[start : start + size] for start, size in spans])


def write_pickle(path: Path, content: Any) -> None:
    """For models, which may hold lambdas and need writable arrays."""
    import cloudpickle

    with atomic(path) as temporary, temporary.open("wb") as file:
        cloudpickle.dump(content, file)


def read_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def size_of(folder: Path) -> int:
    total = 0
    for path in (Path(root, name) for root, _, names in os.walk(folder) for name in names):
        with suppress(FileNotFoundError):  # another command may be at work there
            total += path.stat().st_size
    return total


def plain(content: Any) -> Any:
    """Converts to JSON-safe values: no NaN, infinity or NumPy numbers."""
    if isinstance(content, dict):
        return {key: plain(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [plain(value) for value in content]
    if hasattr(content, "model_dump"):
        return plain(content.model_dump())
    if hasattr(content, "tolist"):
        return plain(content.tolist())
    return None if isinstance(content, float) and not math.isfinite(content) else content
