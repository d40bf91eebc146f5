"""Finds trained rows in an export that has been rounded, or has had one column refreshed."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import spatial, stats

from foldwise.data.dataset import is_category

_MOST_COLUMNS, _GLANCE = 10, 2_000
_RARELY, _LEVEL = 0.02, 0.001
_MOST_DIGITS = 6
# What single precision leaves of a number, and a place for gaps that is far from all numbers.
_PRECISION, _GAP = 1e-6, 3e38


def kept(columns: dict[str, Any]) -> np.ndarray:
    """The columns that best tell rows apart, as records. Categories are hashed."""
    variety = {name: len(pd.unique(np.asarray(column[:_GLANCE]))) for name, column in columns.items()}
    names = sorted(columns, key=lambda name: -variety[name])[:_MOST_COLUMNS]
    records = np.empty(len(columns[names[0]]) if names else 0, [(name, np.float32) for name in names])
    for name in names:
        records[name] = _numbers(columns[name])
    return records


def matches(trained: np.ndarray, columns: dict[str, Any]) -> np.ndarray | None:
    """Which rows agree with a trained one in all columns but one, if far more do than chance would give."""
    names = [name for name in trained.dtype.names or () if name in columns]
    if len(names) < 2:
        return None
    scaled = [
        _in_tolerances(trained[name].astype(float), _numbers(columns[name]), is_category(columns[name]))
        for name in names
    ]
    old, new = (np.column_stack(side) for side in zip(*scaled, strict=True))
    some = np.linspace(0, len(old) - 1, min(len(old), _GLANCE)).astype(int)
    best = None
    for left_out in ([], *([at] for at in range(len(names)))):
        tree = spatial.KDTree(np.delete(old, left_out, axis=1), balanced_tree=False, compact_nodes=False)
        near = {"p": np.inf, "distance_upper_bound": 1}
        alike = np.isfinite(tree.query(tree.data[some], [2], **near)[0]).sum()
        if (chance := (alike + 1) / len(some)) > _RARELY + 1 / len(some):
            if not left_out:
                return None  # with fewer columns, rows are only more alike
            continue
        found = np.isfinite(tree.query(np.delete(new, left_out, axis=1), **near)[0])
        # Each set of columns must add more rows than chance would to those already found.
        before = 0 if best is None else best.sum()
        if stats.binom.sf(found.sum() - before - 1, len(new) - before, chance) < _LEVEL:
            best = found
    return best


def _numbers(column: Any) -> np.ndarray:
    if is_category(column):
        levels = np.array([*(str(level).casefold() for level in column.categories), ""], dtype=object)
        return (pd.util.hash_array(levels) % 2**23)[column.codes].astype(float)
    if column.dtype.kind == "M":
        column = (column - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
    return np.nan_to_num(np.clip(column, -1e38, 1e38), nan=_GAP)


def _in_tolerances(old: np.ndarray, new: np.ndarray, exact: bool) -> tuple[np.ndarray, np.ndarray]:
    """Scaled so that values less than 1 apart are the same but for rounding."""
    known, earlier = (values[np.abs(values) < 1e38][:_GLANCE] for values in (new, old))
    unit = 0.5 if exact else _PRECISION * np.abs(known).max(initial=0) or 0.5
    if not exact and (coarse := _last_place(known)) > _last_place(earlier):
        unit += coarse  # a whole place, since dates are cut and not rounded
    return tuple(np.clip(values / unit, -1e15, 1e15) for values in (old, new))


def _last_place(values: np.ndarray) -> float:
    """The value of the last digit that is written: by decimals, or by significant digits for the largest."""
    values = values[values != 0]
    if not len(values):
        return 0
    leading = np.floor(np.log10(np.abs(values)))
    for digits in range(_MOST_DIGITS):
        for places in (np.full(len(values), leading.max() - digits), leading - digits):
            if np.allclose(values, np.round(values / 10**places) * 10**places, rtol=_PRECISION / 5, atol=0):
                return float(10 ** places.max())
    return 0
