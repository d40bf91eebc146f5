"""Cuts a column into slices: categories, bands of a number, or periods."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.dataset import Dataset, is_category
from foldwise.estimators.preprocessor import MISSING

# A smaller slice is not tested or shown in a report, and is kept apart only in a column that was named.
FEWEST_ROWS = 20
OTHERS = "(others)"
_MOST_LEVELS, _MOST_NAMED_LEVELS = 20, 200
_FEWEST_BANDS, _MOST_BANDS, _ROWS_PER_BAND = 4, 10, 200
_FEWEST_COLUMNS, _MOST_COLUMNS, _MOST_VALUES = 10, 50, 1_000_000
_PERIODS, _MOST_PERIODS = ("h", "D", "W", "M", "Q", "Y"), 13


def chosen_columns(development: Dataset, few: bool) -> dict[str, Any]:
    """Time and categories come first. The errors have no say, so the choice needs no correction."""
    columns = development.slicing.columns | development.features.columns
    most = np.clip(0 if few else _MOST_VALUES // len(development), _FEWEST_COLUMNS, _MOST_COLUMNS)
    names = sorted(
        columns, key=lambda name: name not in development.slicing.columns and columns[name].dtype == float
    )
    return {name: columns[name] for name in names[:most]}


def cut(column: Any, named: bool) -> tuple[np.ndarray, list[str]]:
    """Each row's slice, and the slices' names."""
    gaps = pd.isna(column)
    codes, names = np.zeros(len(column), np.intp), list[str]()
    if not gaps.all():
        cutter = _levels if is_category(column) else _periods if column.dtype.kind == "M" else _bands
        codes[~gaps], names = cutter(column[~gaps], named)
    codes[gaps] = len(names)
    return codes, [*names, MISSING] if gaps.any() else names


def _levels(column: Any, named: bool) -> tuple[np.ndarray, list[str]]:
    """The commonest first."""
    counts = np.bincount(column.codes)
    kept = np.argsort(-counts, kind="stable")[: _MOST_NAMED_LEVELS if named else _MOST_LEVELS]
    kept = kept[counts[kept] >= (1 if named else FEWEST_ROWS)]
    places = np.full(len(counts), len(kept))
    places[kept] = np.arange(len(kept))
    others = [OTHERS] if counts[kept].sum() < len(column) else []
    return places[column.codes], [*map(str, column.categories[kept]), *others]


def _bands(values: np.ndarray, named: bool) -> tuple[np.ndarray, list[str]]:
    """Of about equal counts, each named by its lowest and highest value. Few values stay apart."""
    ordered, count = np.sort(values), np.clip(len(values) // _ROWS_PER_BAND, _FEWEST_BANDS, _MOST_BANDS)
    highs = np.unique(ordered)
    if len(highs) > (_MOST_LEVELS if named else _MOST_BANDS):
        highs = np.unique(np.quantile(ordered, np.arange(1, count + 1) / count, method="inverted_cdf"))
    lows = ordered[np.append(0, np.searchsorted(ordered, highs[:-1], "right"))]
    ends = np.unique([lows, highs])
    for digits in range(4, 18):
        written = {end: _written(end, digits) for end in ends}
        if len(set(written.values())) == len(ends):
            break
    pairs = ((written[low], written[high]) for low, high in zip(lows, highs, strict=True))
    names = [low if low == high else f"from {low} to {high}" for low, high in pairs]
    # The two ends are open, since each extreme is one row's own value.
    if len(names) > 1 and lows[0] < highs[0]:
        names[0] = f"up to {written[highs[0]]}"
    if len(names) > 1 and lows[-1] < highs[-1]:
        names[-1] = f"{written[lows[-1]]} or more"
    return np.searchsorted(highs, values), names


def _written(value: float, digits: int) -> str:
    return f"{value:z.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:z.{digits}g}"


def _periods(values: np.ndarray, _: bool) -> tuple[np.ndarray, list[str]]:
    """The shortest calendar periods that are few enough, or else runs of years."""
    dates = pd.DatetimeIndex(values)
    for length in _PERIODS[int((dates == dates.normalize()).all()) :]:
        codes, periods = pd.factorize(dates.to_period(length), sort=True)
        if len(periods) <= _MOST_PERIODS:
            return codes, list(map(str, periods))
    return _bands(dates.year.to_numpy(dtype=float), False)
