"""Partial dependence: the mean prediction when every row is given the same value of one column."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.dataset import Dataset, is_category
from foldwise.estimators.outputs import Output
from foldwise.estimators.preprocessor import MISSING
from foldwise.evaluation.explaining import swapping
from foldwise.evaluation.explaining.importance import Unseen
from foldwise.evaluation.explaining.swapping import Swap
from foldwise.search.metrics import Truth

_MOST_COLUMNS, _MOST_LABELS, _MOST_VALUES = 4, 4, 12
_MOST_ROWS, _FEWEST_ROWS, _SHARE_OF_ROWS = 200, 40, 4


def table(parts: Sequence[Unseen], dataset: Dataset, truth: Truth, columns: Sequence[str]) -> pd.DataFrame:
    """For the first few `columns`. `label` is the class whose probability `mean` is, in a classification."""
    n_rows = sum(len(part.rows) for part in parts)
    every = -(-n_rows // int(np.clip(n_rows // _SHARE_OF_ROWS, _FEWEST_ROWS, _MOST_ROWS)))
    shown = [name for name in columns if name in dataset.features.columns][:_MOST_COLUMNS]
    points = [(name, *point) for name in shown for point in _grid(dataset.features.columns[name])]
    if not points:
        return pd.DataFrame()
    values, used = [], [part.rows[::every] for part in parts]
    for part, rows in zip(parts, used, strict=True):
        swaps = [Swap(name, rows, np.full(len(rows), donor)) for name, _, _, donor in points]
        outputs = map(part.model._decided, swapping.outputs(part.model, dataset, swaps))
        values.append([_values(output, len(part.model.labels)) for output in outputs])
    means = np.average(np.concatenate(values, axis=1), axis=1, weights=_weights(truth, np.concatenate(used)))
    commonest = (
        np.sort(np.argsort(-np.bincount(truth.y)[: means.shape[1]], kind="stable")[:_MOST_LABELS])
        if dataset.labels
        else [0]
    )
    return pd.DataFrame(
        {
            "column": name,
            "kind": kind,
            "value": value,
            "label": dataset.labels[code] if dataset.labels else None,
            "mean": mean[code],
        }
        for (name, kind, value, _), mean in zip(points, means, strict=True)
        for code in (commonest if truth.positive is None else [truth.positive])
    )


def _weights(truth: Truth, rows: np.ndarray) -> np.ndarray | None:
    return truth.weights[rows] if truth.weights is not None and truth.weights[rows].any() else None


def _values(output: Output, n_labels: int) -> np.ndarray:
    if not n_labels:
        return output.prediction[:, None]
    return np.eye(n_labels)[output.prediction] if output.probability is None else output.probability


def _grid(column: Any) -> Iterator[tuple[str, str, int]]:
    """(kind, value, a row that has it): the commonest levels, or quantiles from 5% to 95%."""
    if is_category(column):
        codes, rows, counts = np.unique(column.codes, return_index=True, return_counts=True)
        for at in np.sort(np.argsort(-counts, kind="stable")[:_MOST_VALUES]):
            yield "category", MISSING if codes[at] < 0 else str(column.categories[codes[at]]), rows[at]
        return
    rows = np.argsort(column, kind="stable")[: (~np.isnan(column)).sum()]
    distinct, first = np.unique(column[rows], return_index=True)
    if len(distinct) > _MOST_VALUES:
        first = np.linspace(0.05 * len(rows), 0.95 * len(rows), _MOST_VALUES).astype(int)
        first = first[np.unique(column[rows[first]], return_index=True)[1]]
    for row in rows[first]:
        is_date = column.dtype.kind == "M"
        yield "date" if is_date else "number", str(pd.Timestamp(column[row]) if is_date else column[row]), row
