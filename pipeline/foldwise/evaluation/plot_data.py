"""Data for the report's plots that is not in the result tables (exhibits.json)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.estimators.outputs import Output
from foldwise.evaluation.score_table import ScoreTable
from foldwise.search.metrics import Truth, ranking_scores

_MOST_SPLITS = 20
_MOST_ROWS = 240
_MOST_POINTS = 500
_MOST_CURVES = 8
_ROC_POINTS = 200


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
        np.bincount(truth.y, minlength=len(labels)),
        np.nan_to_num(ranking_scores(truth, output), neginf=-1e300),
    )
    commonest = sorted(np.argsort(-counts, kind="stable")[:_MOST_CURVES].tolist())
    curves = []
    for code in commonest if truth.positive is None else [truth.positive]:
        if 0 < counts[code] < len(truth.y):
            false, true, _ = roc_curve(truth.y == code, scores[:, code])
            kept = np.unique(np.linspace(0, len(false) - 1, _ROC_POINTS).round().astype(int))
            rates = {"false_positive_rate": false[kept].round(4), "true_positive_rate": true[kept].round(4)}
            curves.append({"label": labels[code], "auc": auc(false, true), **rates})
    return curves
