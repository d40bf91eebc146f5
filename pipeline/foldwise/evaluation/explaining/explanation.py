"""Which columns the winner relies on, and how its prediction moves with them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from foldwise.config.plan import Plan
from foldwise.data.dataset import Dataset
from foldwise.evaluation.explaining import effects, importance, swapping, workload, worst_rows
from foldwise.evaluation.explaining.importance import Unseen
from foldwise.search.metrics import Truth
from foldwise.search.own_metric import metric_of
from foldwise.store.summary import Explanation

# A column with less than this share of the top one's importance is not named or drawn.
_LEAST_SHARE = 0.002
_MOST_DRIVERS = 5
# For the worst predictions.
_MOST_SEARCHED = 2_000


@dataclass(frozen=True)
class Explained:
    importances: pd.DataFrame
    effects: pd.DataFrame
    worst_rows: pd.DataFrame
    summary: Explanation
    note: str | None


def explain(
    plan: Plan,
    parts: Sequence[Unseen],
    dataset: Dataset,
    development: Dataset,
    on: Literal["holdout", "validation"],
) -> Explained:
    """`parts` hold rows of `dataset`."""
    seed, every_column = plan.settings.seed, swapping.columns_of(dataset)
    columns, n_rows = workload.screened(every_column, development), sum(len(part.rows) for part in parts)
    work, truth = workload.of(parts[0].model, n_rows, len(columns)), Truth.of(dataset, plan.positive)
    searched, parts = (
        [replace(part, rows=_sample(part.rows, count / n_rows, dataset, seed)) for part in parts]
        for count in (_MOST_SEARCHED, work.rows)
    )
    importances = importance.table(
        parts, dataset, truth, metric_of(plan), columns, work.shuffles, seed, plan.settings.cv.in_time_order
    )
    matters = importances[importances["importance"] > max(0, _LEAST_SHARE * importances["importance"].max())]
    summary = Explanation(
        measured_on=on,
        rows=sum(len(part.rows) for part in parts),
        shuffles=work.shuffles,
        searched=sum(len(part.rows) for part in searched),
        drivers=list(matters.loc[matters["low"] > 0, "column"][:_MOST_DRIVERS]),
    )
    note = f"Importances cover the {len(columns)} columns that are most correlated with the target."
    moved = effects.table(parts, dataset, truth, list(matters["column"]))
    worst = worst_rows.table(searched, dataset, list(importances["column"]), seed)
    return Explained(importances, moved, worst, summary, note if len(columns) < len(every_column) else None)


def _sample(rows: np.ndarray, share: float, dataset: Dataset, seed: int) -> np.ndarray:
    """A random share of the rows, with the classes in proportion and each of them present."""
    if share >= 1:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    strata = dataset.y[shuffled] if dataset.labels else np.zeros(len(rows))
    each = (shuffled[strata == stratum] for stratum in np.unique(strata))
    return np.sort(np.concatenate([own[: max(1, round(share * len(own)))] for own in each]))
