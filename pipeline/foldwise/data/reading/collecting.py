"""Builds a typed `Table` from the batches of a `Source`.

Numeric columns are converted batch by batch, so that a large table is never held in memory as text. Other
columns are typed once they are complete. A column that turns out not to be numeric is read a second time.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data.reading.cells import as_text, is_text, verbatim_series
from foldwise.data.reading.dates import numeric_date_note
from foldwise.data.reading.kinds import CellError, ColumnParser, Parsed, parse_batch_as_numbers
from foldwise.data.reading.numbers import NumberFormat, Points
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.table import Column, Source, Table, show, skipped_note
from foldwise.data.reading.times import UNITS
from foldwise.errors import InputError


class OtherNumberFormat(InputError):
    """A column can be read in only one way, which is not the format that was tried."""

    def __init__(self, message: str, form: NumberFormat) -> None:
        super().__init__(message)
        self.form = form


def collect(
    source: Source,
    options: ReadOptions,
    wanted: Mapping[str, Column | None],
    *,
    unused: Collection[str] = (),
    verbatim: Collection[str] = (),
    numeric: Collection[str] = (),
) -> Table:
    """Reads the `wanted` columns in order. Each is parsed as its `Column` says, or inferred if None."""
    position = {name: index for index, name in enumerate(source.names)}
    verbatim = [name for name in verbatim if name in position]
    _check_unique(source.names, {*wanted, *verbatim})
    for name in source.faults.keys() & wanted.keys() - set(unused):
        raise InputError(source.faults[name])
    categories, texts = {*options.categories, *source.categories}, {*unused, *source.strings}
    floats = {
        name: bytearray()  # grows in place, whereas concatenating arrays would copy them
        for name, known in wanted.items()
        if (known.kind == "number" if known else name not in texts and name not in categories)
    }
    missing: dict[str, Counter[str]] = defaultdict(Counter)
    raw: dict[str, list[pa.Array]] = {name: [] for name in [*wanted.keys() - floats.keys(), *verbatim]}
    lines: list[np.ndarray] = []
    points = {} if options.decimal or options.thousands else {name: Points() for name in floats}
    for batch in source.batches():
        for name in list(floats):
            values = parse_batch_as_numbers(batch.cells[position[name]], options, wanted[name], missing[name])
            if values is not None:
                floats[name] += values.tobytes()
                continue
            del floats[name]
            if not lines:
                raw[name] = []
        for name, parts in raw.items():
            parts.append(batch.cells[position[name]])
        lines.append(batch.lines)
        for name, seen in points.items():
            if not seen.are_decimal and is_text(cells := batch.cells[position[name]]):
                seen.see(cells, batch.lines)
            if seen.are_decimal and name in floats:  # which settles it for every column
                break
    if not lines:
        raise InputError("There are column names but no data rows.")
    numbers = {
        n: np.frombuffer(f) for n, f in floats.items() if wanted[n] or not np.isnan(np.frombuffer(f)).all()
    }
    if reread := wanted.keys() - numbers.keys() - raw.keys():
        for batch in source.batches():
            for name in reread:
                raw.setdefault(name, []).append(batch.cells[position[name]])

    as_written = {name: verbatim_series(_concatenate(raw[name])) for name in verbatim}
    parsed: list[Parsed] = []
    errors: list[tuple[str, Sequence[NumberFormat]]] = []
    for name, known in wanted.items():
        if name in numbers:
            note = None if known else numeric_date_note(name, numbers[name])
            column = Column(name, "number", dict(+missing[name]))
            parsed.append(Parsed(column, pd.Series(numbers[name], copy=False), note))
            continue
        declared = Column(name, "text") if name in source.categories else None
        parser = ColumnParser(name, _concatenate(raw.pop(name)), options, known or declared)
        try:
            codes = (
                parser.as_codes() if name in source.strings and not known and name not in categories else None
            )
            may_be_labels = name in verbatim and name not in numeric
            parsed.append(parser.as_raw_text() if name in unused else codes or parser.parse(may_be_labels))
        except CellError as error:
            message = f"On {source.place(np.concatenate(lines)[error.row])}, column {show(name)} {error}"
            errors.append((message, error.forms))
    plain = (p.column for p in parsed if p.column.kind == "number" and p.column.unit not in UNITS)
    points = {column.name: points[column.name] for column in plain if column.name in points}
    has_decimal_point = any(seen.are_decimal for seen in points.values())
    doubtful = {} if has_decimal_point else {name: seen for name, seen in points.items() if seen.doubtful}
    if errors:
        sure = (values for name, values in numbers.items() if name not in doubtful)
        _refuse(errors, options.decimal_mark if any((values % 1 > 0).any() for values in sure) else None)
    source.notes.extend(_check_points(doubtful, source))
    if has_decimal_point and source.separator == ";":  # a later file may have too few rows to show it
        options = options.model_copy(update={"decimal": "."})
    pa.default_memory_pool().release_unused()  # or Arrow would keep its buffers beside the table
    return _table(source, parsed, as_written, options, rows=sum(map(len, lines)))


def _refuse(errors: list[tuple[str, Sequence[NumberFormat]]], decimal: str | None) -> NoReturn:
    """Any column may show the file's number format, as may the `decimal` mark that other columns use."""
    for message, forms in errors:
        if len(fitting := [form for form in forms if len(forms) == 1 or form.decimal == decimal]) == 1:
            raise OtherNumberFormat(message, fitting[0])
    raise InputError(errors[0][0])


def _check_points(doubtful: Mapping[str, Points], source: Source) -> Iterator[str]:
    """Refuses 4.472 where it may well be 4472. Between commas that is rare, and gets a note."""
    separator = source.separator
    for name, seen in doubtful.items():
        start = f"On {source.place(seen.line)}, column {show(name)} has {show(seen.doubtful)}"
        if separator == ";" or (seen.beside_integers and separator != ","):
            raise InputError(
                f"{start}, and no value shows whether its point marks decimals or groups thousands. "
                "Set data.decimal=. or data.thousands=. to say which."
            )
        if seen.beside_integers:
            yield f"{start}, read as a decimal. If its point groups thousands, set data.thousands=. instead."


def _check_unique(names: Sequence[str], used: Collection[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1 and name in used:
            places = ", ".join([str(index) for index, other in enumerate(names, 1) if other == name][:5])
            raise InputError(f"The column name {show(name)} is repeated (columns {places}). Rename them.")


def _concatenate(parts: Sequence[pa.Array]) -> pa.Array:
    if len(parts) == 1:
        return parts[0]
    if pa.types.is_string(parts[0].type):
        parts = [as_text(part) for part in parts]  # 64-bit offsets, for more than 2 GB of text
    return pa.concat_arrays(parts)


def _table(
    source: Source, parsed: Sequence[Parsed], verbatim: dict[str, pd.Series], options: ReadOptions, rows: int
) -> Table:
    kept = [p for p in parsed if p.column.name not in source.unnamed or p.column.missing != {"": rows}]
    notes = source.notes + skipped_note(len(parsed) - len(kept), "empty column")
    if source.has_header and (unnamed := [p.column.name for p in kept if p.column.name in source.unnamed]):
        notes.append(f"Columns without a name are named by position: {show(*unnamed)}.")
    notes += [p.note for p in kept if p.note]
    frame = pd.DataFrame({p.column.name: p.values for p in kept}, index=pd.RangeIndex(rows), copy=False)
    columns, doubts = tuple(p.column for p in kept), tuple(p.doubt for p in kept if p.doubt)
    return Table(frame, columns, source.has_header, verbatim, tuple(notes), options, doubts)
