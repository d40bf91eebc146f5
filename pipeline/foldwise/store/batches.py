"""The first line of a file of cells, which says what it holds. search/cell_cache.py writes them."""

import json
from pathlib import Path

SUFFIX = ".cells"


def index_of(path: Path) -> tuple[list[str], set[str]]:
    """Its splits and its candidates: none if it is damaged, gone, or not for this user to read."""
    try:
        with path.open("rb") as file:
            header = json.loads(file.readline())
        return list(map(str, header["splits"])), set(header["candidates"])
    except (OSError, ValueError, KeyError, TypeError):
        return [], set()
