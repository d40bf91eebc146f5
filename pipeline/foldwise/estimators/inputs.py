"""Turns what a saved model is given into the features that it was trained on."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from foldwise.data import dtypes, levels
from foldwise.data.dataset import Features
from foldwise.data.raw import Raw, as_pandas
from foldwise.data.reading import Column, ReadOptions, Table, conform
from foldwise.data.reading.table import Source, clean_name
from foldwise.errors import InputError, counted, quoted

_ROWS_FOR_EXAMPLE = 10_000
_ROWS_TO_EXPECT_A_VALUE = 20


def names_of(reading: dict[str, Any]) -> list[str]:
    return reading.get("raw", {}).get("names") or [column["name"] for column in reading["columns"]]


def of_python(X: Any, reading: dict[str, Any], vocabulary: tuple[str, ...] | None, typed: bool) -> Features:
    """For a frame or a request. Unless `typed`, only estimator objects will use the features."""
    form = reading.get("raw", {})
    if form and not form.get("as_read") and form["names"] is None:
        return Features({}, raw=Raw(X))
    frame, columns = _as_frame(as_pandas(X), names_of(reading)), [Column(**one) for one in reading["columns"]]
    given = _selected(frame, form["names"]) if form.get("names") else {}
    if given and not typed:
        unready = {
            name for name, dtype, more in _dtypes(form) if not dtypes.is_ready(given[name], dtype, more)
        }
        columns = [column for column in columns if column.name in unready]
    read = conform(frame, columns, ReadOptions(**reading["options"])) if columns else pd.DataFrame()
    return _in_training_types(read, given, reading, vocabulary, typed or not given)


def of_file(table: Table, reading: dict[str, Any], vocabulary: tuple[str, ...] | None) -> Features:
    """`table` holds `as_written(reading)` verbatim."""
    return _in_training_types(table.frame, table.verbatim, reading, vocabulary, True)


def as_written(reading: dict[str, Any]) -> list[str]:
    """The columns whose exact spelling an estimator object may go by."""
    form = reading.get("raw", {})
    return (
        [name for name, _, more in _dtypes(form) if more.get("content") in ("str", "other")]
        if form.get("names")
        else []
    )


def _in_training_types(
    read: pd.DataFrame,
    given: Mapping[str, pd.Series],
    reading: dict[str, Any],
    vocabulary: tuple[str, ...] | None,
    typed: bool,
) -> Features:
    """Every route to a prediction passes through here. `given` holds columns from before they were `read`."""
    texts = reading.get("texts", [])
    read, doubts = levels.matched(read, reading.get("levels", {}), open_ended=texts)
    if len(read) >= _ROWS_TO_EXPECT_A_VALUE and (empty := [name for name in read if not read[name].count()]):
        doubts.append(f"There is no value at all in {quoted(empty)}.")
    for doubt in doubts if typed else ():
        warnings.warn(doubt, stacklevel=3)
    text, form = reading["text"], reading.get("raw")
    names = [column["name"] for column in reading["columns"] if column["name"] not in text]
    features = (
        Features.from_frame(read, reading.get("features", names), text, vocabulary, texts)
        if typed
        else Features({})
    )
    if not form:
        return features
    if not form.get("names"):
        if not names and not text:
            raise InputError("This model was not trained on a table, so it can only predict from Python.")
        X = read[names_of(reading)]
        return replace(features, raw=Raw(X if form.get("as_read") else X.to_numpy()))
    columns = {}
    for name, dtype, more in _dtypes(form):
        own = given[name].reset_index(drop=True) if name in given else read[name]
        ready = name in given and dtypes.is_ready(own, dtype, more)
        columns[name] = dtypes.restored(own, None if ready else read[name], dtype, more)
    X = pd.DataFrame(columns, copy=False).set_axis(form.get("labels", form["names"]), axis=1)
    return replace(features, raw=Raw(X.set_axis(next(iter(given.values()), X).index)))


def _dtypes(form: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    return zip(form["names"], form["dtypes"], form.get("more") or [{}] * len(form["names"]), strict=True)


def typical_row(features: Features, reading: dict[str, Any]) -> dict[str, Any] | None:
    """Each input column's median or commonest value: no real row, and none of the user's free text."""
    if reading.get("raw", {}).get("names", ()) is None:  # trained on an array
        return None
    known = {column["name"]: column for column in reading["columns"]}
    return {
        name: _typical(features.columns.get(name), known[name]) for name in names_of(reading) if name in known
    }


def _as_frame(X: Any, names: list[str]) -> pd.DataFrame:
    """A dict of single values is one row, and so is a Series, unless it is the model's only column."""
    if isinstance(X, pd.Series):
        X = X.to_frame(names[0]) if len(names) == 1 and names[0] not in X.index else X.to_dict()
    if isinstance(X, Mapping) and not all(map(pd.api.types.is_list_like, X.values())):
        X = [X]
    # Input with names of its own keeps them: pandas would make up an empty column for one that is misspelt.
    first = X[0] if isinstance(X, list | tuple) and X else X
    try:
        frame = (
            X
            if isinstance(X, pd.DataFrame)
            else pd.DataFrame(X, columns=None if isinstance(first, Mapping) else names)
        )
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Give a frame, records, or rows of the {counted(len(names), 'column')} {quoted(names)}: {error}"
        ) from None
    if not len(frame):
        raise InputError("There are no rows to predict.")
    return frame


def _typical(values: Any, column: dict[str, Any]) -> float | str:
    present = pd.Series([] if values is None else values[:_ROWS_FOR_EXAMPLE]).dropna()
    if column["kind"] == "number":
        return float(present.median()) if len(present) else 0.0
    if column["kind"] == "date":
        date = present.median() if len(present) else pd.Timestamp(2000, 1, 1)
        return date.strftime(column["dates"] if "%" in (column["dates"] or "") else "%Y-%m-%d")
    counts = present.value_counts()
    return str(counts.index[0]) if len(counts) and counts.iloc[0] > 1 else "some text"


def _selected(frame: pd.DataFrame, names: list[str]) -> dict[str, pd.Series]:
    labels = Source([clean_name(label) for label in frame.columns], list, []).spelled_as(names).names
    position = {label: at for at, label in enumerate(labels)}
    if absent := [name for name in names if name not in position]:
        raise InputError(f"Missing columns used in training: {quoted(absent)}.")
    return {name: frame.iloc[:, position[name]] for name in names}
