"""Data for the report's plots that is not in the result tables (exhibits.json)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.estimators.outputs import Output
from foldwise.evaluation.score_table import ScoreTable
from foldwise.search.metrics import METRICS, Truth, ranking_scores

_MOST_SPLITS = 20
_MOST_ROWS = 240
_MOST_POINTS = 500
_MOST_CURVES = 8
_ROC_POINTS = 200
_ROWS_PER_BIN, _MOST_BINS = 25, 10


def split_picture(split_plan: SplitPlan, development: Dataset, holdout: Dataset) -> dict[str, Any]:
    """For each split, a letter per row: Train, Validation, Holdout, or `.` for unused.

    Shows evenly spaced rows.
    """
    by, field = ("time", "times") if development.times is not None else ("group", "groups")
    if getattr(development, field) is None:
        by, field = "row", "rows"
    order = np.argsort(np.concatenate([getattr(development, field), getattr(holdout, field)]), kind="stable")
    shown = order[np.unique(np.linspace(0, len(order) - 1, _MOST_ROWS).round().astype(int))]
    lines = []
    for index in split_plan.main.folds[:_MOST_SPLITS]:
        split = split_plan.split(index)
        letters = np.repeat([".", "H"], [len(development), len(holdout)])
        letters[split.train], letters[split.validation] = "T", "V"
        lines.append("".join(letters[shown]))
    return {"ordered_by": by, "rows": len(order), "splits": len(split_plan.main.folds), "lines": lines}


def fitted_curves(in_sample: ScoreTable | None, development: Dataset) -> dict[str, Any] | None:
    """For a single-feature regression: the data, and each equation fitted to all of it, by rising power."""
    columns = development.features.columns
    if (
        in_sample is None
        or development.task != "regression"
        or len(columns) != 1
        or len(development) > _MOST_POINTS
    ):
        return None
    ((name, x),) = columns.items()
    equations = {
        c.id: cell.equation.values
        for c, cell in zip(in_sample.candidates, in_sample.cells[0], strict=True)
        if cell.equation
    }
    if x.dtype != float or not 0 < len(equations) <= _MOST_CURVES:
        return None
    return {
        "feature": name,
        "target": development.reading["target"],
        "x": x,
        "y": development.y,
        "equations": equations,
    }


def confusion(truth: Truth, output: Output, labels: Sequence[str]) -> dict[str, Any]:
    """The non-zero entries of the confusion matrix, as [true label, predicted label, count]."""
    pairs, counts = np.unique(np.column_stack([truth.y, output.prediction]), axis=0, return_counts=True)
    return {"labels": labels, "cells": np.column_stack([pairs, counts])}


def roc_curves(truth: Truth, output: Output, labels: Sequence[str]) -> list[dict[str, Any]]:
    """The positive label's curve, or each of the commonest labels against the rest."""
    from sklearn.metrics import auc, roc_curve

    if output.probability is None and output.decision is None:
        return []
    counts, scores = (
        np.bincount(truth.y, truth.weights, len(labels)),
        np.nan_to_num(ranking_scores(truth, output), neginf=-1e300),
    )
    commonest = sorted(np.argsort(-counts, kind="stable")[:_MOST_CURVES].tolist())
    curves = []
    for code in commonest if truth.positive is None else [truth.positive]:
        if counts[code] > 0 and np.count_nonzero(counts) > 1:
            false, true, _ = roc_curve(truth.y == code, scores[:, code], sample_weight=truth.weights)
            kept = np.unique(np.linspace(0, len(false) - 1, _ROC_POINTS).round().astype(int))
            rates = {"false_positive_rate": false[kept].round(4), "true_positive_rate": true[kept].round(4)}
            curves.append({"label": labels[code], "auc": auc(false, true), **rates})
    return curves


def precision_recall(truth: Truth, output: Output) -> dict[str, Any] | None:
    """For two classes: the curve, and the point that the model's own predictions reach."""
    from sklearn.metrics import precision_recall_curve

    is_positive = truth.y == truth.positive
    counted = is_positive if truth.weights is None else is_positive & (truth.weights > 0)
    if (output.probability is None and output.decision is None) or not counted.any():
        return None
    scores = np.nan_to_num(ranking_scores(truth, output)[:, truth.positive], neginf=-1e300)
    precision, recall, _ = precision_recall_curve(is_positive, scores, sample_weight=truth.weights)
    kept = np.unique(np.searchsorted(-recall[:-1], -np.linspace(0, 1, _ROC_POINTS), "right").clip(1) - 1)
    return {
        "precision": precision[kept].round(4),
        "recall": recall[kept].round(4),
        "average_precision": METRICS["average_precision"].score(truth, output),
        "share": np.average(is_positive, weights=truth.weights),
        "reached": [METRICS[name].score(truth, output) for name in ("recall", "precision")],
    }


def reliability(truth: Truth, output: Output) -> dict[str, Any] | None:
    """Predicted against observed shares in bins: of the positive label, or else of the likeliest class."""
    if output.probability is None:
        return None
    about = (
        output.probability.argmax(axis=1) if truth.positive is None else np.full(len(truth.y), truth.positive)
    )
    predicted = output.probability[np.arange(len(about)), about]
    weights = np.ones(len(about)) if truth.weights is None else truth.weights
    edges = np.quantile(
        predicted, np.linspace(0, 1, np.clip(len(about) // _ROWS_PER_BIN, 2, _MOST_BINS) + 1)[1:-1]
    )
    bins = np.searchsorted(edges, predicted)
    totals = np.bincount(bins, weights)
    means = (
        np.bincount(bins, weights * values)[totals > 0] / totals[totals > 0]
        for values in (predicted, truth.y == about)
    )
    return dict(zip(("predicted", "observed"), means, strict=True))
