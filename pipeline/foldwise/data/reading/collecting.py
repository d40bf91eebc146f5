"""From a source's batches to a typed table.

Plain numbers become floats batch by batch, so that a large table is never held as text. Any other column
is kept whole and judged at the end; one that stops being plain numbers half-way is read a second time.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data.reading.cells import as_text, verbatim_series
from foldwise.data.reading.dates import disguised_note
from foldwise.data.reading.kinds import CellError, Typed, Typer, untyped
from foldwise.data.reading.options import ReadOptions
from foldwise.data.reading.source import Source, check_distinct, counted, listed, quoted
from foldwise.data.reading.table import Column, Table
from foldwise.errors import InputError


@dataclass
class _Numbers:
    floats: bytearray = field(default_factory=bytearray)  # grows in place, where a concatenation would copy
    missing: Counter[str] = field(default_factory=Counter)

    @property
    def values(self) -> np.ndarray:
        return np.frombuffer(self.floats, np.float64)


def collect(
    source: Source,
    options: ReadOptions,
    wanted: Mapping[str, Column | None],
    *,
    unused: Collection[str] = (),
    verbatim: Collection[str] = (),
) -> Table:
    """The `wanted` columns in that order, each like its Column or else inferred."""
    typer = Typer(options)
    position = {name: index for index, name in enumerate(source.names)}
    verbatim = [name for name in verbatim if name in position]
    check_distinct(source.names, {*wanted, *verbatim})
    numbers = {
        name: _Numbers()
        for name, known in wanted.items()
        if (known.kind == "number" if known else name not in unused and name not in options.categories)
    }
    kept: dict[str, list[pa.Array]] = {name: [] for name in [*wanted.keys() - numbers.keys(), *verbatim]}
    lines: list[np.ndarray] = []
    for batch in source.batches():
        for name, column in list(numbers.items()):
            floats = typer.plain_numbers(batch.cells[position[name]], wanted[name], column.missing)
            if floats is not None:
                column.floats += floats.tobytes()
                continue
            del numbers[name]
            if not lines:
                kept[name] = []
        for name, parts in kept.items():
            parts.append(batch.cells[position[name]])
        lines.append(batch.lines)
    if not lines:
        raise InputError("There are column names but no data rows.")
    numbers = {n: c for n, c in numbers.items() if wanted[n] or not np.isnan(c.values).all()}
    kept |= _read_again(source, {n: position[n] for n in wanted if n not in numbers and n not in kept})

    spelled = {name: verbatim_series(_joined(kept[name])) for name in verbatim}
    typed = []
    for name, known in wanted.items():
        if name in numbers:
            column = numbers[name]
            values = pd.Series(column.values, copy=False)
            note = None if known else disguised_note(name, column.values)
            typed.append(Typed(Column(name, "number", dict(+column.missing)), values, note))
            continue
        cells = _joined(kept.pop(name))
        try:
            if known:
                typed.append(typer.as_known(known, cells))
            else:
                typed.append(untyped(name, cells) if name in unused else typer.infer(name, cells))
        except CellError as error:
            line = np.concatenate(lines)[error.row]
            raise InputError(f"On {source.place} {line}, column {quoted(name)} {error}") from None
    return _table(source, typed, spelled, rows=sum(map(len, lines)))


def _read_again(source: Source, positions: Mapping[str, int]) -> dict[str, list[pa.Array]]:
    parts: dict[str, list[pa.Array]] = {name: [] for name in positions}
    for batch in source.batches() if positions else ():
        for name, index in positions.items():
            parts[name].append(batch.cells[index])
    return parts


def _joined(parts: Sequence[pa.Array]) -> pa.Array:
    if len(parts) == 1:
        return parts[0]
    if pa.types.is_string(parts[0].type):
        parts = [as_text(part) for part in parts]  # 64-bit offsets, for more than 2 GB of text
    return pa.concat_arrays(parts)


def _table(source: Source, typed: Sequence[Typed], verbatim: dict[str, pd.Series], rows: int) -> Table:
    notes = list(source.notes)
    hollow = {
        t.column.name for t in typed if t.column.name in source.unnamed and t.column.missing == {"": rows}
    }
    typed = [t for t in typed if t.column.name not in hollow]
    if hollow:
        notes.append(f"Skipped {counted(len(hollow), 'empty column')}.")
    if source.has_header and (unnamed := [t.column.name for t in typed if t.column.name in source.unnamed]):
        notes.append(f"Columns without a name are called by their position: {listed(unnamed)}.")
    notes += [t.note for t in typed if t.note]
    frame = pd.DataFrame({t.column.name: t.values for t in typed}, index=pd.RangeIndex(rows), copy=False)
    return Table(frame, tuple(t.column for t in typed), source.has_header, verbatim, tuple(notes))
