"""Columns whose distribution has moved since training."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from foldwise.data.dataset import is_category
from foldwise.store.summary import Record

_BINS, _MOST_LEVELS = 10, 20
# A column is flagged if its population stability index reaches the usual limit, and chance cannot explain it.
_LEAST_INDEX, _LEVEL = 0.1, 0.01


class Moved(Record):
    column: str
    # The population stability index: 0.1 is a moderate shift, and 0.25 a large one.
    index: float
    p: float
    change: str


def profile(column: Any) -> dict[str, Any]:
    """Counts of the commonest levels, or between deciles."""
    if is_category(column):
        bins: dict[str, Any] = {"levels": _folded(column).value_counts().index[:_MOST_LEVELS].tolist()}
    else:
        known = column[~np.isnan(column)]
        quantiles = np.quantile(known, np.arange(_BINS + 1) / _BINS, method="lower") if len(known) else []
        # Rounded as a file with fewer digits would be, so that a common value stays in its bin.
        bins = {"edges": np.unique(_rounded(np.array(quantiles[1:-1]))).tolist()}
    return bins | {"counts": _counts(bins, column).tolist()}


def moved(
    profiles: dict[str, dict[str, Any]], columns: dict[str, Any], share_independent: float
) -> list[Moved]:
    """The largest shift first. Where rows come in groups or in runs, they count for `share_independent`."""
    found = []
    for name, then in profiles.items():
        if name not in columns or is_category(columns[name]) != ("levels" in then):
            continue
        table = np.array([then["counts"], _counts(then, columns[name])], dtype=float)
        if (used := table.any(axis=0)).sum() < 2:
            continue
        before, after = shares = (table + 0.5 * used) / (table + 0.5 * used).sum(axis=1, keepdims=True)
        index = float((after - before)[used] @ np.log(after[used] / before[used]))
        test = stats.chi2_contingency(table[:, used])
        p = min(1.0, len(profiles) * float(stats.chi2.sf(test.statistic * share_independent, test.dof)))
        if index >= _LEAST_INDEX and p < _LEVEL:
            shares = table / table.sum(axis=1, keepdims=True)
            found.append(Moved(column=name, index=index, p=p, change=_largest_change(then, shares)))
    return sorted(found, key=lambda one: -one.index)


def _counts(bins: dict[str, Any], column: Any) -> np.ndarray:
    """By bin, with the gaps last."""
    if "levels" in bins:
        other, values = len(bins["levels"]), _folded(column)
        codes = pd.Index(bins["levels"]).get_indexer(values)
        return np.bincount(
            np.where(values.isna(), other + 1, np.where(codes < 0, other, codes)), minlength=other + 2
        )
    above = len(bins["edges"])
    codes = np.where(np.isnan(column), above + 1, np.searchsorted(bins["edges"], _rounded(column)))
    return np.bincount(codes, minlength=above + 2)


def _largest_change(bins: dict[str, Any], shares: np.ndarray) -> str:
    if "levels" in bins:
        names = [*(f"'{level}'" for level in bins["levels"]), "rare or new values"]
    else:
        names = [f"values above {edge:.4g}" for edge in bins["edges"]]
        shares = np.column_stack([shares[:, -2:0:-1].cumsum(axis=1)[:, ::-1], shares[:, -1]])
    at = int(np.abs(shares[1] - shares[0]).argmax())
    return f"{[*names, 'gaps'][at]}: {shares[0, at]:.0%} of the rows then, {shares[1, at]:.0%} now"


def _folded(column: Any) -> pd.Series:
    return pd.Series(column).astype("str").str.casefold()


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.clip(values, -1e38, 1e38).astype(np.float32).astype(float)
