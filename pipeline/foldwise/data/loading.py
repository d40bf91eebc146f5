"""Loads the data set that the settings describe, with a summary of how it was read."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.settings import Data, Dialect, Holdout, Task
from foldwise.data import builtin, corpora, levels, roles, sources, targets
from foldwise.data.dataset import Dataset, Features
from foldwise.data.frames import FrameSource
from foldwise.data.labels import label_values
from foldwise.data.raw import Raw
from foldwise.data.reading import Column, ReadOptions, Table, read_like, read_table
from foldwise.data.reading.table import show
from foldwise.errors import InputError, counted, unknown
from foldwise.store.keys import digest
from foldwise.store.summary import ColumnSummary, DataSummary

_SHOWN_LABELS = 5


def load(
    data: Data,
    holdout: Holdout,
    typed: bool = True,
    raw: bool = False,
    implied: Task | None = None,
    slices: tuple[str, ...] | None = (),
) -> tuple[Dataset, DataSummary]:
    """`typed` says that a built-in family will use the features, and `raw` that an estimator object will.

    `implied` is the task that the metric or the families call for, if they suit only one.
    """
    if raw and (holdout.path or sources.is_corpus(data)):
        raise InputError("An estimator object takes one table: use holdout.column, not a file or a corpus.")
    if data.source == "frame":
        source = FrameSource(data, holdout, typed)
        own = source.raw() if raw else None
        table = source.table if raw else levels.merged(source.table, data, holdout)
        return _from_table(table, source.data, holdout, implied, slices, own, source.label_type)
    if sources.is_corpus(data):
        if slices:
            raise InputError(f"slices: data={data.source} has no columns beside its text.")
        return _from_corpus(data, holdout)
    if data.source == "reuters":
        data = data.model_copy(update={"target": data.target or "topics", "text": data.text or ("text",)})
        data = data.model_copy(update={"features": data.features or ()})
    if data.path is None:
        table, target = builtin.load(data.source)
        data = data.model_copy(update={"target": data.target or target})
        if data.target != target:
            data = data.model_copy(update={"drop": (*data.drop, target)})
    else:
        table = _read(sources.existing("data.path", Path(data.path)), data, holdout, implied, slices or ())
        table = levels.merged(table, data, holdout)
    dataset, summary = _from_table(table, data, holdout, implied, slices)
    return _with_table_as_raw(dataset, table.frame) if raw else dataset, summary


def _with_table_as_raw(dataset: Dataset, frame: pd.DataFrame) -> Dataset:
    """From a file, estimator objects get the columns as they were read."""
    X = frame[[column["name"] for column in dataset.reading["columns"]]].iloc[dataset.rows]
    y = (
        label_values(dataset.labels, dataset.reading)[dataset.y]
        if dataset.task == "classification"
        else dataset.y
    )
    features = replace(
        dataset.features, raw=Raw(X, y, key=digest(pd.util.hash_pandas_object(X).to_numpy(), list(X)))
    )
    return replace(dataset, features=features, reading=dataset.reading | {"raw": {"as_read": True}})


def _dialect(data: Data) -> dict[str, Any]:
    dialect = {key: getattr(data, key) for key in Dialect.model_fields}
    return dialect | {"categories": (*data.categories, *data.declared_text)}


def _read(path: Path, data: Data, holdout: Holdout, implied: Task | None, slices: tuple[str, ...]) -> Table:
    named = [*roles.mentioned(data, holdout), *(("slices", name) for name in slices)]
    used = [name for key, name in named if key != "data.drop"]
    amounts = data.target if "regression" in (data.task, implied) else None
    return read_table(
        path,
        ReadOptions(**_dialect(data)),
        skip=[name for name in data.drop if name not in used],
        only=None if data.features is None else used,
        verbatim=[name for name in (data.target, holdout.column) if name],
        names=[name for _, name in named],
        numeric=[name for name in (data.time, data.weight, amounts) if name],
    )


def _from_table(
    table: Table,
    data: Data,
    holdout: Holdout,
    implied: Task | None,
    slices: tuple[str, ...] | None,
    raw: tuple[Raw, dict[str, Any]] | None = None,
    label_type: str | None = None,
) -> tuple[Dataset, DataSummary]:
    columns = {column.name: column for column in table.columns}
    role_of = roles.assign(list(columns), data, holdout)
    names = [name for name, role in role_of.items() if role.endswith("feature")]
    for name in names:
        if columns[name].kind == "list":
            raise InputError(f"Column '{name}' holds lists, which cannot be features: add it to data.drop.")
    assert data.target is not None
    kind = columns[data.target].kind
    reading = {
        "columns": [asdict(replace(columns[name], missing={})) for name in (*names, *data.declared_text)],
        "file_columns": list(columns),
        "had_header": table.has_header,
        "options": _dialect(data) | table.options.model_dump(include={"decimal", "thousands"}),
        "text": list(data.declared_text),
        "target": data.target,
        "numeric_labels": kind == "number",
    }
    frame, spelled = table.frame, table.verbatim.get(data.target)
    if label_type or (spelled is not None and pd.api.types.infer_dtype(spelled) == "boolean"):
        reading["label_type"] = label_type or "bool"
    rows = np.arange(len(frame))
    marked = _marked(table, holdout) if holdout.column else None
    notes, in_file = list(table.notes), frame
    if holdout.path:
        used = list(dict.fromkeys([*names, *data.declared_text, data.target, *filter(None, [data.weight])]))
        extra = _holdout_file(Path(holdout.path), table, reading, used, data)
        notes += [f"In the holdout's file: {note}" for note in extra.doubts]
        used = list(dict.fromkeys([*used, *extra.frame.columns]))
        marked = np.repeat([False, True], [len(frame), len(extra.frame)])
        rows = np.concatenate([rows, np.arange(len(extra.frame))])
        frame = pd.concat([frame[used], extra.frame[used]], ignore_index=True)
        spelled = None if spelled is None else pd.concat([spelled, extra.verbatim[data.target]])
    groups, times = (
        _codes(in_file[name], frame.get(name), len(frame), in_order) if name else None
        for name, in_order in ((data.group, False), (_time_column(columns, in_file, data), True))
    )

    values = frame[data.target]
    task, task_note = targets.guess_task(values if marked is None else values[~marked], kind, data, implied)
    target = targets.encode(values, spelled, kind, task, data)
    if not data.trusts(data.target):
        target = targets.merged(target, target.present if marked is None else ~marked)
    if target.merged:
        pairs = [f"{show(old)} as {show(new)}" for old, new in target.merged.items()]
        more = ", and so on" if len(pairs) > _SHOWN_LABELS else ""
        notes.append(
            f"Labels that differ in case or padding are one: {', '.join(pairs[:_SHOWN_LABELS])}{more}."
        )
    if (
        data.source != "frame"
        and task == "classification"
        and sorted(map(str.lower, target.labels)) == ["false", "true"]
    ):
        reading["boolean_labels"] = True
    _check_complete(data, groups, times, target.present)
    features = Features.from_frame(frame, names, list(data.declared_text))
    if raw:
        own, reading["raw"] = raw
        if target.merged and task == "classification":
            own = replace(
                own, y=np.array(target.labels, dtype=object)[target.y], key=f"{own.key}{target.labels}"
            )
        features = replace(features, raw=own)
    weights = weights_of(frame[data.weight], rows, target.present) if data.weight else None
    dataset = Dataset(task, features, target.y, target.labels, rows, groups, times, marked, reading, weights)
    unused = in_file[[name for name, role in role_of.items() if role == "dropped"]]
    dataset = replace(dataset, unused=unused, slicing=_slicing(table, data, slices, len(frame)))
    described = [
        ColumnSummary(name=name, role=role_of[name], kind=column.kind, missing=column.missing)
        for name, column in columns.items()
    ]
    notes += [task_note] if task_note else []
    dataset, summary = _without_missing_targets(dataset, target.present, described, notes)
    if holdout.path and dataset.labels:
        _check_labels_meet(dataset, holdout.path)
    return dataset, summary


def _slicing(table: Table, data: Data, slices: tuple[str, ...] | None, count: int) -> Features:
    """Only development rows are sliced, so those of a holdout's file are left empty."""
    kinds = {column.name: column.kind for column in table.columns}
    names = list(dict.fromkeys(filter(None, [data.time]) if slices is None else slices))
    for name in names:
        if name not in kinds:
            raise InputError(f"slices: {unknown('column', name, kinds)}")
        if name == data.target:
            raise InputError(
                f"slices: '{name}' is the target. Every model does worse on its rare or extreme values; "
                "the report's section on the holdout shows that."
            )
        if kinds[name] == "list":
            raise InputError(f"slices: '{name}' holds lists. Name a column with one value a row.")
    return Features.from_frame(table.frame[names].reset_index(drop=True).reindex(range(count)), names, [])


def _from_corpus(data: Data, holdout: Holdout) -> tuple[Dataset, DataSummary]:
    if (
        holdout.kind in ("column", "file")
        or data.group
        or data.time
        or data.weight
        or data.task != "multilabel"
    ):
        raise InputError(
            f"data={data.source} is multi-label text with no other columns: it takes no data.task, "
            "data.group, data.time, data.weight, holdout=column or holdout=file."
        )
    read = corpora.read_rcv1 if data.source == "rcv1" else corpora.read_reuters
    corpus = read(sources.corpus_path(data))
    target = targets.encode_lists(corpus.labels)
    reading = {
        "columns": [asdict(Column(name="text", kind="text"))],
        "file_columns": ["text", "topics"],
        "had_header": True,
        "options": {},
        "text": ["text"],
        "target": "topics",
        "numeric_labels": False,
    }
    features = Features({}, corpus.documents)
    dataset = Dataset(
        "multilabel", features, target.y, target.labels, np.arange(len(target.y)), reading=reading
    )
    described = [
        ColumnSummary(name="text", role="text", kind="text", missing={}),
        ColumnSummary(name="topics", role="target", kind="list", missing={}),
    ]
    return _without_missing_targets(dataset, target.present, described, [])


def _without_missing_targets(
    dataset: Dataset, present: np.ndarray, columns: list[ColumnSummary], notes: list[str]
) -> tuple[Dataset, DataSummary]:
    if not present.any():
        raise InputError(f"The target '{dataset.reading['target']}' is missing in every row.")
    summary = DataSummary(
        rows_read=len(present), rows_dropped=int((~present).sum()), columns=columns, notes=notes
    )
    return dataset if present.all() else dataset.take(np.flatnonzero(present)), summary


def _marked(table: Table, holdout: Holdout) -> np.ndarray:
    assert holdout.column is not None and holdout.value is not None
    values = table.frame[holdout.column]
    spelled = table.verbatim.get(holdout.column, values).astype("str")
    marked = (spelled == holdout.value) | (values.astype("str") == holdout.value)
    if values.dtype.kind == "f":
        marked |= values == pd.to_numeric(holdout.value, errors="coerce")
    if not marked.any():
        seen = spelled.dropna().unique()
        raise InputError(f"holdout.value: {unknown(f'value of {holdout.column}', holdout.value, seen)}")
    return marked.to_numpy(dtype=bool)


def _codes(own: pd.Series, with_holdout: pd.Series | None, count: int, in_order: bool) -> np.ndarray:
    """Numbers for groups or times. If a holdout's file lacks the column, each of its rows gets its own."""
    codes, known = pd.factorize(own, sort=True)
    if with_holdout is None:
        return np.concatenate([codes, codes.max() + 1 + np.arange(count - len(own))])
    if in_order:
        return pd.factorize(with_holdout, sort=True)[0]
    return known.append(pd.Index(with_holdout.dropna().unique()).difference(known)).get_indexer(with_holdout)


def _time_column(columns: dict[str, Column], frame: pd.DataFrame, data: Data) -> str | None:
    if data.time and columns[data.time].kind not in ("date", "number"):
        raise InputError(
            f"data.time: '{data.time}' holds neither dates nor numbers (the first value is "
            f"'{frame[data.time].iloc[0]}'). If they are dates, give their form, as in data.dates=%d.%m.%Y."
        )
    return data.time


def weights_of(column: pd.Series, rows: np.ndarray, present: np.ndarray) -> np.ndarray:
    if column.dtype.kind != "f":
        raise InputError(f"data.weight: '{column.name}' does not hold numbers.")
    weights = column.to_numpy(dtype=float)
    for fault, wrong in (("missing", np.isnan(weights)), ("negative", weights < 0)):
        if len(found := np.flatnonzero(wrong & present)):
            raise InputError(
                f"data.weight: '{column.name}' is {fault} in {counted(len(found), 'row')} (first in data row "
                f"{rows[found[0]] + 1}). Every row needs a weight of 0 or more."
            )
    return weights


def _check_complete(
    data: Data, groups: np.ndarray | None, times: np.ndarray | None, present: np.ndarray
) -> None:
    for key, name, codes in (("data.group", data.group, groups), ("data.time", data.time, times)):
        if codes is not None and len(gaps := np.flatnonzero((codes < 0) & present)):
            raise InputError(
                f"{key}: '{name}' is missing in {len(gaps):,} rows (first in data row "
                f"{gaps[0] + 1}), so they "
                "cannot be placed in a split. Fill or remove them, or list the spelling in data.not_missing."
            )


def _holdout_file(path: Path, table: Table, reading: dict[str, Any], names: list[str], data: Data) -> Table:
    assert data.target is not None
    known = {column.name: column for column in table.columns}
    extra = read_like(
        path,
        [known[name] for name in names],
        ReadOptions(**reading["options"]),
        had_header=table.has_header,
        file_columns=reading["file_columns"],
        verbatim=[data.target],
        optional={name: known[name] for name in (data.group, data.time) if name},
    )
    texts = [name for name in extra.frame if known[name].kind == "text" and name not in data.declared_text]
    seen = {name: table.frame[name].dropna().unique().tolist() for name in texts if name != data.target}
    frame, _ = levels.matched(extra.frame, seen)  # a holdout is bound to bring some new values
    absent = [
        f"There is no column '{name}', so its rows count as independent and new."
        for name in (data.group, data.time)
        if name and name not in frame
    ]
    return replace(extra, frame=frame, doubts=(*extra.doubts, *absent))


def _check_labels_meet(dataset: Dataset, path: str) -> None:
    assert dataset.marked is not None
    trained, held = (
        np.flatnonzero(replace(dataset, y=dataset.y[side]).label_counts())
        for side in (~dataset.marked, dataset.marked)
    )
    if len(held) and not np.intersect1d(trained, held).size:
        ours, theirs = (
            ", ".join(f"'{dataset.labels[code]}'" for code in codes[:_SHOWN_LABELS])
            for codes in (trained, held)
        )
        raise InputError(
            f"No label in {Path(path).name} matches a training label: it has {theirs}, "
            f"and training has {ours}. "
            "Spell them alike in both files."
        )
