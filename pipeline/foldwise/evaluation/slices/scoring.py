"""The winner's validation score on each slice of the rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.estimators.outputs import Output
from foldwise.evaluation import corrected
from foldwise.evaluation.slices import cutting
from foldwise.evaluation.slices.weakness import Predictions, Weakness
from foldwise.evaluation.units import Units
from foldwise.search.metrics import Metric, Truth, plain_name
from foldwise.store.summary import Estimate, Slices, WeakSlice

# With it, under 5% of runs mark a slice if none is weak: see benchmarks/slices.py.
_LEVEL = 0.04
_BLOCKS, _BLOCKS_IF_SLOW = 40, 10
_MOST_NAMED = 5
_COLUMNS = ["column", "value", "rows", "score", "low", "high", "worse", "note"]


def score(
    made: Predictions, columns: Mapping[str, Any], named: bool, seed: int, group: str | None = None
) -> tuple[pd.DataFrame, Slices]:
    """slices.csv, and what the summary says of it. `columns` have a value for each development row."""
    metric, overall = made.metric, made.metric.score(made.truth, made.output)
    table = pd.DataFrame(_records(made, columns, named, seed, group), columns=[*_COLUMNS, "p", "is_band"])
    table = table.astype(dict.fromkeys(("score", "low", "high", "p"), float))
    p, is_band, behind = table["p"], table["is_band"], metric.sign * (overall - table["score"])
    # Bonferroni's correction. Bands get half of the level, or many numbers would drown a few categories.
    tests = p.groupby(is_band).transform("count") * is_band[p.notna()].nunique()
    table["worse"] = (p * tests < _LEVEL) & ~(behind <= 0)
    order = (behind * table["rows"] ** 0.5)[table["worse"]].sort_values(ascending=False, kind="stable").index
    clearest: list[Any] = table.loc[order[:_MOST_NAMED]].replace({"score": {np.nan: None}}).to_dict("records")
    summary = Slices(
        overall=overall,
        tested=p.count(),
        untested=p.isna().sum(),
        worse=len(order),
        clearest=[WeakSlice(**row) for row in clearest],
    )
    return table[_COLUMNS], summary


def _records(
    made: Predictions, columns: Mapping[str, Any], named: bool, seed: int, group: str | None
) -> Iterator[dict[str, Any]]:
    rows, row_of = np.unique(made.rows, return_inverse=True)
    units = pd.factorize(made.units.codes)[0]
    places, weakness = np.random.default_rng(seed).permutation(units.max() + 1)[units], Weakness(made)
    for name, column in columns.items():
        slices, values = cutting.cut(column[rows], named)
        if not named and len(values) < 2:
            continue
        # A slice of the group's own column is about that group, whose rows are then the observations.
        by_rows = name == group and made.units.are_groups
        test = Weakness(replace(made, units=Units(made.rows, "rows"))) if by_rows else weakness
        for code, (value, p) in enumerate(zip(values, test.p_values(slices), strict=True)):
            inside = slices == code
            estimate, note = _estimate(made, np.flatnonzero(inside[row_of]), made.rows if by_rows else places)
            yield dict(estimate) | {
                "column": name,
                "value": value,
                "rows": inside.sum(),
                "note": note or ("too few rows or groups to test" if np.isnan(p) else None),
                "p": p,
                "is_band": column.dtype == float,
            }


def _estimate(made: Predictions, at: np.ndarray, places: np.ndarray) -> tuple[Estimate, str]:
    """For the predictions `at`, or else why there is none. `places` orders their units at random."""
    metric, truth, output = made.metric, made.truth.take(at), made.output.take(at)
    nothing = Estimate(score=None, low=None, high=None)
    if lack := _lack(metric, truth, output):
        return nothing, f"{metric.name} is undefined: {lack}"
    distinct, ranks = np.unique(places[at], return_inverse=True)
    blocks = ranks % (_BLOCKS_IF_SLOW if metric.is_slow else _BLOCKS)
    try:
        scores = metric.without_each(truth, output, blocks)
    except ValueError as error:  # a user's metric
        return nothing, f"{metric.name} is undefined: {error}"
    if not np.isfinite(scores[-1]):
        return nothing, f"{metric.name} is undefined on these rows"
    if len(distinct) < 2:
        return Estimate(score=scores[-1], low=None, high=None), ""
    by_class = truth.n_labels and truth.y.ndim == 1 and not metric.is_row_mean
    trials = min(len(distinct), np.unique(truth.y, return_counts=True)[1].min() if by_class else len(at))
    influences = np.nan_to_num(scores[-1] - scores[:-1]) * np.sqrt(1 - 1 / (len(scores) - 1))
    return corrected.estimate(metric, scores[-1], influences, trials), ""


def _lack(metric: Metric, truth: Truth, output: Output) -> str | None:
    """Where a formula would give 0 or 1 by convention, which would mislead."""
    name, constant = plain_name(metric.name), truth.y.min() == truth.y.max()
    if truth.weights is not None and not truth.weights.any():
        return "these rows have no weight"
    if constant and (metric.area or name in ("balanced_accuracy", "mcc", "r2")):
        return f"these rows have one {'class' if truth.n_labels else 'value of the target'}"
    if name in ("recall", "f1") and truth.positive not in truth.y:
        return "none of these rows is positive"
    if name == "precision" and truth.positive not in output.prediction:
        return "none of these rows is predicted positive"
    return None
