"""Tells the columns that only name or number the rows from those that describe them."""

import numpy as np
import pandas as pd

from foldwise.config.settings import Data
from foldwise.data import names
from foldwise.data.dataset import Dataset, is_category

_FEWEST_NAMES, _FEWEST_ROWS = 20, 30
_NEARLY_ALL = 0.9
# A quantity with this many pairs of values one apart would have equal ones too, 9,999 times in 10,000.
_NEIGHBOURS = 20
_GLANCE = 2_000


def unusable(
    development: Dataset, data: Data, target_encoded: bool = False, texts: tuple[str, ...] = ()
) -> dict[str, str]:
    """Columns that cannot help a model as a number or a category, with the reason.

    Target encoding can use a category whose values seldom repeat, which one-hot encoding cannot.
    """
    rows, reasons = development.without_copies(), {}
    for name, column in rows.features.columns.items():
        filled = int((column.codes >= 0).sum() if is_category(column) else (~np.isnan(column)).sum())
        if filled == 0:
            reasons[name] = "empty"
        elif name in data.trust:
            continue
        elif is_category(column) and len(column.categories) > max(_FEWEST_NAMES, filled / 2):
            words = np.mean([len(text.split()) for text in column.categories[:1000]])
            if words >= 4:
                reasons[name] = "free text"
            elif not target_encoded or len(column.categories) > _NEARLY_ALL * filled:
                reasons[name] = "identifier"
    numbers = counters(rows, data)
    # With nothing else to learn from, 1, 2, 3 is the x of a curve.
    if texts or rows.features.documents or rows.features.columns.keys() - {*reasons, *numbers}:
        reasons |= dict.fromkeys(numbers, "identifier")
    return reasons


def counters(rows: Dataset, data: Data) -> list[str]:
    """The row counters and numeric ids that the user has not vouched for."""
    measured = {column["name"] for column in rows.reading["columns"] if column["unit"]}
    return [
        name
        for name, column in rows.features.columns.items()
        if data.features is None
        and not data.trusts(name)
        and name not in measured
        and is_counter(name, column, rows.rows)
    ]


def is_counter(name: str, column: np.ndarray, rows: np.ndarray) -> bool:
    """`rows` holds each value's place in its file."""
    if column.dtype != float or np.any(column[:_GLANCE] % 1 > 0) or names.is_time(name):
        return False
    if len(pd.unique(column[:_GLANCE])) < _FEWEST_ROWS or np.any(column % 1 > 0):
        return False
    known = ~np.isnan(column)
    values = column[known]
    distinct = np.unique(values)
    if len(values) < _NEARLY_ALL * len(column) or len(distinct) < len(values) / 3:
        return False
    # A counter may rise in steps of ten, or start again where two tables were joined.
    steps = np.diff(values) / np.maximum(np.diff(rows[known]), 1)
    if (step := np.median(steps)) and np.mean(steps == step) >= _NEARLY_ALL:
        return True
    if names.is_id(name):
        return len(distinct) > len(values) / 2
    repeats, neighbours = len(values) - len(distinct), np.count_nonzero(np.diff(distinct) == 1)
    return bool(neighbours >= _NEIGHBOURS * (1 + repeats)) or (
        not repeats and (names.is_serial(name) or names.is_entity(name))
    )
