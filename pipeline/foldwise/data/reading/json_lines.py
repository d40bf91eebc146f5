"""Reads JSON Lines, or one JSON array of records."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.data.reading.cells import from_values
from foldwise.data.reading.opening import lines_of
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.table import Batch, Source, check_width, clean_name, show, skipped_note
from foldwise.errors import InputError


def open_json(path: Path, options: ReadOptions) -> Source:
    columns: dict[str, list[Any]] = defaultdict(list)
    lines: list[int] = []
    empty_rows = 0
    row_word, records = _records(lines_of(path, options.encoding))
    for line, record in records:
        if not isinstance(record, dict):
            raise InputError(f'On {row_word} {line}, {show(record)} is not a record like {{"name": 1}}.')
        if all(value in (None, "") for value in record.values()):
            empty_rows += 1
            continue
        for key, value in record.items():
            columns[key] += [None] * (len(lines) - len(columns[key])) + [value]
        check_width(len(columns))
        lines.append(line)
    if not lines:
        raise InputError("The file is empty.")
    notes = skipped_note(empty_rows, "empty row")
    if nested := [key for key, values in columns.items() if any(isinstance(v, dict) for v in values)]:
        notes.append(f"Nested records are read as text: {show(*nested)}.")
    padded = (values + [None] * (len(lines) - len(values)) for values in columns.values())
    try:
        names = [clean_name(key).encode().decode() for key in columns]
        cells = [from_values(values, options.decimal_mark) for values in padded]
    except UnicodeEncodeError as error:
        raise InputError(f"The text {show(error.object)} has half of a \\u surrogate pair.") from None
    return Source(names, lambda: [Batch(cells, np.array(lines))], notes, row_word)


def _records(text: Iterator[str]) -> tuple[str, Iterator[tuple[int, Any]]]:
    """Returns "record" for an array or "line" for JSON Lines, and the numbered records."""
    numbered = ((number, line) for number, line in enumerate(text, 1) if line.strip())
    number, first = next(numbered, (1, "[]"))
    if first.lstrip().startswith("["):
        return "record", enumerate(_parse(first + "".join(text), number), 1)
    return "line", ((at, _parse(line.rstrip(), at)) for at, line in chain([(number, first)], numbered))


def _parse(text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        near = show(text[max(error.pos - 20, 0) : error.pos + 20])
        raise InputError(
            f"Line {line + error.lineno - 1} is not valid JSON near {near} ({error.msg}). "
            "The file must have one record per line, or one array of records."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"Line {line} cannot be read: {error}") from None


def _reject_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {show(next(k for k in record if keys.count(k) > 1))} is repeated.")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_reject_repeated_keys)
