"""Warnings about data that make scores look better than they are."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.tree import DecisionTreeClassifier

from foldwise.data.dataset import Dataset, is_category
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.errors import quoted
from foldwise.store.summary import Finding

_FEWEST_ROWS = 30
_MOST_ROWS = 3_000
_MOST_COLUMNS = 300
_DETERMINED = 0.999
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|uid)$)|[a-z]I[dD]$")


def row_hashes(dataset: Dataset) -> np.ndarray:
    """A hash per row, equal for rows with the same features and target."""
    parts = [*dataset.features.columns.values(), *(dataset.y.T if dataset.y.ndim == 2 else [dataset.y])]
    if not dataset.features.columns and not dataset.features.documents:
        return dataset.rows  # a sparse matrix or a list, which only an estimator object can read
    if documents := dataset.features.documents:
        parts.append(documents.counts @ np.random.default_rng(0).random(documents.counts.shape[1]))
    hashes = np.zeros(len(dataset), dtype=np.uint64)
    for part in parts:
        hashes = hashes * np.uint64(1_000_003) ^ pd.util.hash_array(
            part if is_category(part) else np.asarray(part)
        )
    return hashes


def duplicates(twins: int, total: int, where: str) -> Iterator[Finding]:
    if twins >= max(3, total / 100):
        yield Finding(
            code="duplicate_rows",
            message=f"{twins:,} of {total:,} {where} rows also occur, with the same target, "
            "among the rows trained on.",
            remedy="If they are copies, remove them or join them by data.group: "
            "they reward models that memorise.",
        )


def counters(development: Dataset) -> Iterator[Finding]:
    def counts_rows(name: str, column: np.ndarray) -> bool:
        if column.dtype != float or len(column) < _FEWEST_ROWS or np.any(column[:_MOST_ROWS] % 1 != 0):
            return False
        steps = np.diff(column)
        in_step_with_rows = np.array_equal(np.abs(steps), np.diff(development.rows))
        dense = np.ptp(column) < 1.5 * (development.rows.max() + 1)
        return bool(
            in_step_with_rows or ((dense or _ID_NAME.search(name)) and len(np.unique(column)) == len(column))
        )

    if names := [name for name, column in development.features.columns.items() if counts_rows(name, column)]:
        yield Finding(
            code="id_column",
            message=f"Used as a feature, but looks like a row counter or an identifier: {quoted(names)}.",
            remedy="Add it to data.drop, or make it data.time if it gives the order of events.",
        )


def target_leak(development: Dataset) -> Iterator[Finding]:
    if len(development) < _FEWEST_ROWS or development.task == "multilabel":
        return
    rows = np.sort(np.random.default_rng(0).permutation(len(development))[:_MOST_ROWS])
    columns, y = development.features.take(rows).columns, development.y[rows]
    columns = dict(list(columns.items())[:_MOST_COLUMNS])
    numbers = {
        name: np.nan_to_num(column, nan=np.nanmedian(column))
        for name, column in columns.items()
        if column.dtype == float and len(np.unique(column[~np.isnan(column)])) > 1
    }
    categories = {
        name: c.codes for name, c in columns.items() if is_category(c) and len(c.categories) <= len(y) / 5
    }
    if len(np.unique(y)) < 2:
        return
    if development.task == "regression":
        names = [name for name, x in numbers.items() if stats.spearmanr(x, y).statistic ** 2 >= _DETERMINED]
        names += [name for name, codes in categories.items() if _explained_by_means(codes, y) >= _DETERMINED]
        names = names or _linear_culprits(numbers, y)
    else:
        allowed = 0.02 * (len(y) - np.bincount(y).max())
        names = [name for name, x in numbers.items() if _errors_by_cuts(x, y) <= allowed]
        names += [name for name, codes in categories.items() if _errors_by_majority(codes, y) <= allowed]
    if names:
        yield Finding(
            code="target_leak",
            message=f"The target is almost fully determined by {quoted(names)}.",
            remedy="If that will not be known when you predict, add it to data.drop.",
        )


def _explained_by_means(codes: np.ndarray, y: np.ndarray) -> float:
    return float(pd.Series(y).groupby(codes).transform("mean").to_numpy().var() / y.var())


def _errors_by_majority(codes: np.ndarray, y: np.ndarray) -> int:
    return len(y) - int(stats.contingency.crosstab(codes, y).count.max(axis=1).sum())


def _errors_by_cuts(x: np.ndarray, y: np.ndarray) -> int:
    n_classes, X = len(np.unique(y)), np.clip(x, -1e38, 1e38)[:, None]
    if n_classes > len(y) / 5:
        return len(y)
    return int(
        (DecisionTreeClassifier(max_leaf_nodes=n_classes, random_state=0).fit(X, y).predict(X) != y).sum()
    )


def _linear_culprits(numbers: dict[str, np.ndarray], y: np.ndarray) -> list[str]:
    """Greedily finds a few columns whose weighted sum reproduces the target almost exactly."""
    if not numbers:
        return []
    names = list(numbers)
    X, residual = stats.zscore(np.column_stack(list(numbers.values()))), stats.zscore(y)
    culprits = []
    for _ in range(min(5, len(names))):
        norms = np.square(X).sum(axis=0)
        best = int(np.argmax(np.square(residual @ X) / np.maximum(norms, 1e-9)))
        direction = X[:, best] / np.sqrt(max(norms[best], 1e-9))
        residual, X = residual - direction * (direction @ residual), X - np.outer(direction, direction @ X)
        culprits.append(names[best])
        if residual.var() <= 1 - _DETERMINED:
            return culprits
    return []


def duplicates_across_folds(development: Dataset, split_plan: SplitPlan) -> Iterator[Finding]:
    _, kinds, copies = np.unique(row_hashes(development), return_inverse=True, return_counts=True)
    validated, twinned = np.zeros((2, len(development)), dtype=bool)
    for index in split_plan.main.folds:
        rows = split_plan.validation(index)
        validated[rows] = True
        if (copies[kinds[rows]] > 1).any():
            twinned[rows] |= np.isin(kinds[rows], kinds[split_plan.split(index).train])
    return duplicates(int(twinned.sum()), int(validated.sum()), "validation")
