"""How many rows, shuffles and columns an explanation takes. The clock has no say, so a result replays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.dataset import Dataset, is_category
from foldwise.estimators.model import Model

MOST_COLUMNS = 500
_MOST_ROWS, _MOST_SHUFFLES = 2_000, 5
_FEWEST_ROWS, _FEWEST_ROWS_IF_WIDE, _WIDE = 100, 50, 100
# In rough microseconds: the whole allowance, and a row's cost for each column, tree and stored number.
ALLOWANCE = 1.5e6
_PER_COLUMN, _PER_TREE, _PER_NUMBER, _PER_NEIGHBOUR, _PER_INPUT = 0.05, 0.15, 0.0002, 0.015, 0.00005


@dataclass(frozen=True)
class Workload:
    rows: int
    shuffles: int


def of(model: Model, n_rows: int, n_columns: int) -> Workload:
    affordable = int(ALLOWANCE / (per_row(model, n_columns) * n_columns))
    fewest = _FEWEST_ROWS if n_columns <= _WIDE else _FEWEST_ROWS_IF_WIDE
    rows = min(n_rows, _MOST_ROWS, max(fewest, affordable))
    return Workload(rows, int(np.clip(affordable // rows, 1, _MOST_SHUFFLES)))


def per_row(model: Model, n_columns: int) -> float:
    return sum(1 + _PER_COLUMN * n_columns + _cost(one.estimator, n_columns) for one in model._singles())


def _cost(estimator: Any, n_columns: int) -> float:
    """Of predicting one row. Estimators that are not known here count as a modest forest."""
    while isinstance(getattr(estimator, "steps", None), list):
        estimator = estimator.steps[-1][1]
    known = vars(estimator) if hasattr(estimator, "__dict__") else {}
    if "coef_" in known or "tree_" in known or "linear_" in known:
        return 0.0
    if "layers_" in known:
        return 5 + _PER_NUMBER * sum(matrix.size for matrix, _ in known["layers_"])
    if "regions_" in known:
        return len(known["regions_"][0].rows) * (_PER_NEIGHBOUR + _PER_INPUT * len(known["centre_"]))
    if stored := _stored_rows(estimator):
        return stored * (_PER_NEIGHBOUR + _PER_NUMBER * n_columns)
    n_classes = len(getattr(estimator, "classes_", ()))
    per_round = n_classes if n_classes > 2 and "estimators_" not in known else 1
    rounds = (
        known.get(name) or getattr(estimator, name, None)
        for name in ("n_estimators", "tree_count_", "max_iter")
    )
    return (
        _PER_TREE * per_round * next((count for count in rounds if isinstance(count, int) and count > 0), 200)
    )


def _stored_rows(estimator: Any) -> int:
    """For a kernel or neighbour method, the training rows that each prediction is compared with."""
    for name in ("centres_", "support_", "_fit_X", "X_", "counts_"):
        if (rows := getattr(estimator, name, None)) is not None:
            return rows.shape[0]
    return 0


def screened(columns: list[str], development: Dataset) -> list[str]:
    """Of too many columns, those most correlated with the target in the development rows."""
    if len(columns) <= MOST_COLUMNS:
        return columns
    rows = slice(None, None, len(development) // _MOST_ROWS + 1)
    y = development.y[rows]
    targets = pd.get_dummies(y).to_numpy(dtype=float) if development.labels else y[:, None]
    targets = (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-300)

    def strength(name: str) -> float:
        column = development.features.columns.get(name)
        if column is None or is_category(column):
            return np.inf
        ranks = pd.Series(column[rows]).rank(na_option="top").to_numpy()
        return np.abs((ranks - ranks.mean()) @ targets).max() / (ranks.std() or 1)

    return sorted(columns, key=lambda name: -strength(name))[:MOST_COLUMNS]
