"""Scores that were made elsewhere: a row for each data set, or one for each score as in scores.csv."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.reading import ReadOptions, read_table
from foldwise.data.writing import unguarded
from foldwise.errors import InputError, quoted
from foldwise.search.metrics import METRICS

_LONG, _TEXT = (
    {"dataset", "method", "score"},
    ("dataset", "method", "seed", "metric", "error", "result", "higher_is_better"),
)


def read(path: Path, dialect: dict[str, Any]) -> pd.DataFrame:
    """Names stay as they were written, even NA or 007."""
    options = ReadOptions.model_validate({"header": True} | dialect)
    names = list(read_table(path, options, only=()).frame.columns)
    text = [name for name in names if name in _TEXT] if set(names) >= _LONG else names[:1]
    numbers = [
        name
        for name in names
        if name not in text and (name in ("score", "seconds") or not set(names) >= _LONG)
    ]
    table = read_table(path, options, only=numbers, verbatim=text, numeric=numbers)
    written = {name: table.verbatim[name].fillna("").astype(str).str.strip().map(unguarded) for name in text}
    return table.frame.assign(**written).rename(columns=unguarded)


def as_scores(table: pd.DataFrame, lower_is_better: bool) -> pd.DataFrame:
    scores = table.copy() if set(table) >= _LONG else _long(table)
    scores = scores.astype({"dataset": str, "method": str})
    failed = scores["error"].fillna("").ne("") & scores["score"].isna() if "error" in scores else False
    keys = [key for key in ("dataset", "method", "seed") if key in scores]
    if (scores[["dataset", "method"]].fillna("") == "").any(axis=None):
        raise InputError("A row has no name for its data set or its method.")
    for row in scores[scores.duplicated(keys)].to_dict("records")[:1]:
        raise InputError(
            f"{_place(row)} has two scores. Repeats need a `seed` column, beside dataset, method and score."
        )
    numbers = pd.to_numeric(scores["score"], errors="coerce").astype(float)
    for row in scores[~np.isfinite(numbers) & ~np.array(failed)].to_dict("records")[:1]:
        found = "no score" if pd.isna(row["score"]) else f"'{row['score']}', which is no score"
        raise InputError(f"{_place(row)} has {found}. Fill it in, or leave out that data set or method.")
    units = [key for key in keys if key != "method"]
    every = scores[units].drop_duplicates().merge(scores[["method"]].drop_duplicates(), how="cross")
    for row in (
        every.merge(scores[keys], how="left", indicator=True)
        .query("_merge == 'left_only'")
        .to_dict("records")[:1]
    ):
        raise InputError(f"{_place(row)} has no score. Fill it in, or leave out that data set or method.")
    if scores["method"].nunique() < 2:
        raise InputError(
            "Ranks need two methods or more. Give a row for each data set and a column for each method."
        )
    reasons = scores["error"].where(failed) if "error" in scores else None
    scores = scores.assign(score=numbers, error=reasons, metric=scores.get("metric", "score"))
    return scores.assign(higher_is_better=_directions(scores, lower_is_better))


def _long(table: pd.DataFrame) -> pd.DataFrame:
    """The data sets' names are the first column, or else the index."""
    is_named = (table.index.name or table.index.dtype.kind != "i") and all(
        map(pd.api.types.is_numeric_dtype, table.dtypes)
    )
    wide = table if is_named else table.set_index(table.columns[0])
    if any(isinstance(name, float) or _is_decimal(str(name)) for name in wide.index):
        raise InputError("The first column must name the data sets, and here it holds scores.")
    rows = [(name, method, score) for name, row in wide.iterrows() for method, score in row.items()]
    return pd.DataFrame(rows, columns=["dataset", "method", "score"])


def _is_decimal(text: str) -> bool:
    whole, point, part = text.replace(",", ".").partition(".")
    return bool(point) and (whole + part).isdigit()


def _directions(scores: pd.DataFrame, lower_is_better: bool) -> pd.Series:
    """From the table's own column, else from the metric's name, else from `lower_is_better`."""
    stated = scores.get("higher_is_better", pd.Series("", scores.index)).map(str).str.lower()
    names = scores["metric"].map(str).str.lower().replace("auc", "roc_auc")
    by_name = names.map({name: one.sign > 0 for name, one in METRICS.items()}).astype("boolean")
    known = stated.map({"true": True, "false": False}).astype("boolean").fillna(by_name)
    is_scored = scores["score"].notna()
    unknown = list(scores.loc[known.isna() & is_scored, "metric"].map(str).unique())
    if lower_is_better and not unknown and known[is_scored].any():
        raise InputError(
            "Higher is better for this table's metric, so it cannot be ranked with lower as better."
        )
    if unknown and names[is_scored].nunique() > 1 and (len(unknown) > 1 or not lower_is_better):
        raise InputError(
            f"Is higher better for {quoted(unknown)}? Add a column higher_is_better, with true or false."
        )
    return known.fillna(not lower_is_better).astype(bool)


def _place(row: dict[Any, Any]) -> str:
    return f"'{row['method']}' on '{row['dataset']}'" + (f" with seed {row['seed']}" if "seed" in row else "")
