"""Turns what a saved model is given into the features that it was trained on."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from foldwise.data import levels
from foldwise.data.dataset import Features
from foldwise.data.raw import Raw, as_pandas
from foldwise.data.reading import Column, ReadOptions, conform
from foldwise.data.reading.table import clean_name
from foldwise.errors import InputError, quoted

_ROWS_FOR_EXAMPLE = 10_000
_ROWS_TO_EXPECT_A_VALUE = 20


def names_of(reading: dict[str, Any]) -> list[str]:
    return reading.get("raw", {}).get("names") or [column["name"] for column in reading["columns"]]


def of_python(X: Any, reading: dict[str, Any], vocabulary: tuple[str, ...] | None, typed: bool) -> Features:
    """Unless `typed`, only estimator objects will use the features, and X is not converted."""
    form = reading.get("raw", {})
    if form and not form.get("as_read") and form["names"] is None:
        return Features({}, raw=Raw(X))
    frame = _as_frame(as_pandas(X), names_of(reading))
    own = Raw(_selected(frame, form["names"])) if form.get("names") else None
    if own and not typed:
        return Features({}, raw=own)
    columns = [Column(**column) for column in reading["columns"]]
    features = of_read(conform(frame, columns, ReadOptions(**reading["options"])), reading, vocabulary)
    return replace(features, raw=own) if own else features


def of_read(frame: pd.DataFrame, reading: dict[str, Any], vocabulary: tuple[str, ...] | None) -> Features:
    """`frame` holds the columns as the reader types them."""
    frame, doubts = levels.matched(frame, reading.get("levels", {}))
    if len(frame) >= _ROWS_TO_EXPECT_A_VALUE and (
        empty := [name for name in frame if not frame[name].count()]
    ):
        doubts.append(f"There is no value at all in {quoted(empty)}.")
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    text, form = reading["text"], reading.get("raw")
    names = [column["name"] for column in reading["columns"] if column["name"] not in text]
    features = Features.from_frame(frame, names, text, vocabulary)
    if not form:
        return features
    if not names and not text:
        raise InputError("This model was not trained on a table, so it can only predict from Python.")
    X = frame[names_of(reading)]
    if not form.get("as_read"):
        X = X.to_numpy() if form["names"] is None else _with_dtypes(X, form["dtypes"])
    return replace(features, raw=Raw(X))


def typical_row(features: Features, reading: dict[str, Any]) -> dict[str, Any] | None:
    """Each input column's median or commonest value: no real row, and none of the user's free text."""
    if reading.get("raw", {}).get("names", ()) is None:  # trained on an array
        return None
    known = {column["name"]: column for column in reading["columns"]}
    return {
        name: _typical(features.columns.get(name), known[name]) for name in names_of(reading) if name in known
    }


def _as_frame(X: Any, names: list[str]) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    # Input with names of its own keeps them: pandas would make up an empty column for one that is misspelt.
    first = X[0] if isinstance(X, list | tuple) and X else X
    return pd.DataFrame(X, columns=None if isinstance(first, Mapping) else names)


def _typical(values: Any, column: dict[str, Any]) -> float | str:
    present = pd.Series([] if values is None else values[:_ROWS_FOR_EXAMPLE]).dropna()
    if column["kind"] == "number":
        return float(present.median()) if len(present) else 0.0
    if column["kind"] == "date":
        date = present.median() if len(present) else pd.Timestamp(2000, 1, 1)
        return date.strftime(column["dates"] if "%" in (column["dates"] or "") else "%Y-%m-%d")
    counts = present.value_counts()
    return str(counts.index[0]) if len(counts) and counts.iloc[0] > 1 else "some text"


def _selected(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    position = {clean_name(label): at for at, label in enumerate(frame.columns)}
    if absent := [name for name in names if name not in position]:
        raise InputError(f"Missing columns used in training: {quoted(absent)}.")
    return frame.iloc[:, [position[name] for name in names]]


def _with_dtypes(frame: pd.DataFrame, dtypes: list[str]) -> pd.DataFrame:
    """Restores the training frame's dtypes, where the values allow it."""
    columns = dict(frame.items())
    for (name, column), dtype in zip(frame.items(), dtypes, strict=True):
        if dtype in ("bool", "boolean"):
            column = column.map({"true": True, "false": False})
        loses_values = dtype.startswith(("int", "uint")) and (column % 1 != 0).any()
        with suppress(ValueError, TypeError):
            unfit = loses_values or (dtype == "bool" and column.isna().any())
            columns[name] = column if unfit else column.astype(dtype)
    return pd.DataFrame(columns)
