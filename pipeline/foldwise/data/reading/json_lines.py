"""JSON Lines, or one JSON array of records."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from foldwise.data.reading.cells import from_values
from foldwise.data.reading.decoding import open_text
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.source import Batch, Source, check_width, clean_name, counted, listed, quoted
from foldwise.errors import InputError


def open_json(path: Path, options: ReadOptions) -> Source:
    columns: dict[str, list[Any]] = {}
    lines: list[int] = []
    empty_rows = 0
    with open_text(path, options.encoding) as text:
        place, records = _records(text)
        for line, record in records:
            if not isinstance(record, dict):
                raise InputError(
                    f'On {place} {line}, {quoted(record)} is not a record such as {{"name": 1}}.'
                )
            if all(value is None or value == "" for value in record.values()):
                empty_rows += 1
                continue
            for key, value in record.items():
                if key not in columns:
                    check_width(len(columns) + 1)
                values = columns.setdefault(key, [])
                values.extend([None] * (len(lines) - len(values)))
                values.append(value)
            lines.append(line)
    if not lines:
        raise InputError("The file is empty.")
    notes = [f"Skipped {counted(empty_rows, 'empty row')}."] if empty_rows else []
    if nested := [key for key, values in columns.items() if any(isinstance(v, dict) for v in values)]:
        notes.append(f"Nested records are read as text: {listed(nested)}.")
    try:
        names = [clean_name(key).encode().decode() for key in columns]
        cells = [
            from_values(v + [None] * (len(lines) - len(v)), options.decimal_mark) for v in columns.values()
        ]
    except UnicodeEncodeError as error:
        raise InputError(f"The text {quoted(error.object)} has half of a \\u escape pair.") from None
    batch = Batch(cells, np.array(lines))
    return Source(names, lambda: iter([batch]), notes, place)


def _records(text: IO[str]) -> tuple[str, Iterator[tuple[int, Any]]]:
    """The records with their numbers, and what those numbers count."""
    numbered = ((number, line) for number, line in enumerate(text, 1) if line.strip())
    number, first = next(numbered, (1, "[]"))
    if first.lstrip().startswith("["):
        return "record", enumerate(_parse(first + text.read(), number), 1)
    return "line", ((at, _parse(line.rstrip(), at)) for at, line in chain([(number, first)], numbered))


def _parse(text: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        near = quoted(text[max(error.pos - 20, 0) : error.pos + 20])
        raise InputError(
            f"Line {line + error.lineno - 1} is not valid JSON near {near} ({error.msg}). "
            "The file must have one record a line, or one array of records."
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"Line {line} cannot be read: {error}") from None


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the name {quoted(next(k for k in record if keys.count(k) > 1))} is repeated.")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_record)
