"""Reads a folder of files, or those that match a pattern, as one table."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from foldwise.data import partitions
from foldwise.data.reading.table import Batch, Source, show
from foldwise.errors import InputError

# A row's position holds its file's number above these bits.
_LINE_BITS = 40


def open_parts(
    path: Path, open_one: Callable[[Path], Source], needed: Callable[[str], bool], optional: Collection[str]
) -> Source:
    """Columns that are not `needed` are not read. They, and the `optional` ones, may differ between parts."""
    base, parts = partitions.base_of(path), partitions.parts_of(path)
    labels = [str(part.relative_to(base)) for part in parts]
    keys = [partitions.keys_of(part, base) for part in parts]
    with _named(labels[0]):
        first = open_one(parts[0])
    # The others do not stay open, since there may be more parts than a process may open files.
    columns: list[dict[str, pa.DataType]] = []
    strings, categories = set[str](), set[str]()
    for part, label, own in zip(parts, labels, keys, strict=True):
        with _named(label):
            source = open_one(part)
        if source.separator != first.separator:  # their decimal marks may differ too
            raise InputError(
                f"The parts disagree: {labels[0]} is separated by {show(first.separator)}, "
                f"and {label} by {show(source.separator)}."
            )
        strings.update(source.strings)
        categories.update(source.categories)
        columns.append(dict.fromkeys([*own, *source.names], pa.string()) | dict(source.types))
    names = list(dict.fromkeys([*first.names, *(name for own in columns for name in own)]))
    types = {}
    for name in filter(needed, names):
        try:
            types[name] = _common_type(name, columns, labels)
        except InputError:
            if name not in optional:
                raise
    notes = [f"Read {len(parts):,} files as one table."]

    def batches() -> Iterator[Batch]:
        for at, part in enumerate(parts):
            with _named(labels[at]):
                source = open_one(part)
                for name in source.faults.keys() & types.keys() - set(optional):
                    raise InputError(source.faults[name])
                for batch in source.batches():
                    count, cells = len(batch.lines), dict(zip(source.names, batch.cells, strict=True))
                    cells = {
                        key: pa.repeat(pa.scalar(value, pa.string()), count)
                        for key, value in keys[at].items()
                    } | cells
                    yield Batch(
                        [_typed(cells.get(name), types.get(name), count) for name in names],
                        batch.lines + (at << _LINE_BITS),
                    )
            notes.extend(
                note
                for own in source.notes
                if (note := f"{labels[at]}: {own}") not in notes and len(notes) < 6
            )

    def place(line: int) -> str:
        return f"{first.row_word} {line % (1 << _LINE_BITS)} of {labels[line >> _LINE_BITS]}"

    return replace(
        first,
        names=names,
        batches=batches,
        notes=notes,
        faults={},
        strings=strings,
        categories=categories,
        placed=place,
    )


def _common_type(name: str, columns: list[dict[str, pa.DataType]], labels: list[str]) -> pa.DataType:
    has = [name in own for own in columns]
    if not all(has):
        without, having = labels[has.index(False)], labels[has.index(True)]
        raise InputError(f"The parts disagree: {having} has the column {show(name)}, and {without} does not.")
    common, since = pa.null(), labels[0]
    for own, label in zip(columns, labels, strict=True):
        kind = own[name].value_type if pa.types.is_dictionary(own[name]) else own[name]
        try:
            schemas = [pa.schema({name: one}) for one in (common, kind)]
            wider = pa.unify_schemas(schemas, promote_options="permissive").field(name).type
        except pa.ArrowException:
            raise InputError(
                f"The parts disagree: {show(name)} is {common} in {since}, and {kind} in {label}."
            ) from None
        common, since = wider, since if wider == common else label
    return common


def _typed(cells: pa.Array | None, kind: pa.DataType | None, count: int) -> pa.Array:
    if cells is None or kind is None:
        return pa.nulls(count, pa.string())
    return pa.nulls(count, kind) if cells.null_count == count else cells.cast(kind, safe=False)


@contextmanager
def _named(label: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{label}: {error}",)
        raise
