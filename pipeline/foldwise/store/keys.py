"""Content hashes."""

import hashlib
import json
from pathlib import Path
from typing import Any


def digest(*parts: Any, length: int = 32) -> str:
    """A hash of JSON-plain values and NumPy arrays."""
    text = json.dumps(parts, sort_keys=True, default=_array_digest)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _array_digest(array: Any) -> list[Any]:
    return [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
