"""Speeds up large imports and reads, which spend a sixth of their time in the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any


@contextmanager
def uncollected() -> Iterator[None]:
    """What exists afterwards is never scanned again, which also keeps forked workers' pages shared."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def warm_up(function: str, *arguments: Any) -> None:
    with uncollected():
        resolve_name(function)(*arguments)
