"""Splits each prediction among the user's columns."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise.data.dataset import Features
from foldwise.estimators import bundled
from foldwise.estimators.embedder import embedded
from foldwise.estimators.model import Model
from foldwise.evaluation.explaining import background, exact, sampled, swapping, target
from foldwise.store.results import Result

_ROWS_AT_ONCE, _ROWS_AT_ONCE_IF_SAMPLED = 200, 25


def columns(
    result: Result, model: Model, features: Features, progress: Callable[[float, str], None]
) -> dict[str, Any]:
    """`base` and `contribution_<column>` for each row, after `score` if that is what they add up to."""
    known, embedders = background.recalled(result, model), model.embedders or {}
    with warnings.catch_warnings(action="ignore"):  # of doubts about rows that the user did not give
        others = embedded(model._features(known), embedders)
    # A file is read for the built-in families too, even if only estimator objects will see it.
    features = (
        embedded(features, embedders) if others.columns or others.texts else Features({}, raw=features.raw)
    )
    output, n_labels, positive = model._of_features(features), len(model.labels), result.experiment.positive
    classes = target.classes_of(output, None if positive is None else model.labels.index(positive))
    classes, values = classes.astype(int) * bool(n_labels), target.values_of(output, classes, n_labels)
    used = {*features.columns, *features.texts, *swapping.own_columns(features)}
    names = [name for name in model.feature_names_in_ if name in used]
    parts: list[np.ndarray] = []
    done, is_exact = 0, True
    with bundled.code_of(model):
        while done < len(values):
            progress(done / len(values), f"explaining row {done + 1:,} of {len(values):,}")
            rows = np.arange(
                done, min(done + (_ROWS_AT_ONCE if is_exact else _ROWS_AT_ONCE_IF_SAMPLED), len(values))
            )
            own = (model, features.take(rows), others, classes[rows])
            found = (
                exact.contributions(*own, values[rows], names)
                if is_exact
                else sampled.contributions(*own, names)
            )
            if found is None:
                parts, done, is_exact = [], 0, False
            else:
                parts, done = [*parts, found], rows[-1] + 1
    score = {"score": values} if n_labels and output.probability is None else {}
    titles = ["base", *(f"contribution_{name}" for name in names)]
    return score | dict(zip(titles, np.concatenate(parts).T + 0.0, strict=True))
