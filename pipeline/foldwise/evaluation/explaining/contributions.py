"""Splits each prediction among the user's columns."""

import warnings
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from foldwise.data.dataset import Features
from foldwise.estimators import bundled
from foldwise.estimators.embedder import embedded
from foldwise.estimators.model import Model
from foldwise.evaluation.explaining import background, exact, sampled, swapping, target
from foldwise.store.results import Result

_ROWS_AT_ONCE, _ROWS_AT_ONCE_IF_SAMPLED = 200, 25
_PREFIX = "contribution_"


def columns(
    result: Result, model: Model, features: Features, progress: Callable[[float, str], None]
) -> dict[str, Any]:
    """`base` and `contribution_<column>` for each row. A classifier's first say what they add up to."""
    known, embedders = background.recalled(result, model), model.embedders or {}
    with warnings.catch_warnings(action="ignore"):  # of doubts about rows that the user did not give
        others = embedded(model._features(known), embedders)
    # A file is read for the built-in families too, even if only estimator objects will see it.
    is_typed = others.columns or others.texts
    features = embedded(features, embedders) if is_typed else Features({}, raw=features.raw)
    output, positive = model._of_features(features), result.experiment.positive
    classes = target.classes_of(output, model.labels, positive)
    values = target.values_of(output, classes, len(model.labels))
    used = {*features.columns, *features.texts, *swapping.own_columns(features)}
    names = [name for name in model.feature_names_in_ if name in used]

    def batches(size: int) -> Iterator[tuple[np.ndarray, Features]]:
        for start in range(0, len(values), size):
            progress(start / len(values), f"explaining row {start + 1:,} of {len(values):,}")
            rows = np.arange(start, min(start + size, len(values)))
            yield rows, features.take(rows)

    with bundled.code_of(model):
        tries = (
            exact.contributions(model, own, others, classes[rows], values[rows], names)
            for rows, own in batches(_ROWS_AT_ONCE)
        )
        parts: list[Any] = list(takewhile(lambda part: part is not None, tries))
        if sum(map(len, parts)) < len(values):
            parts = [
                sampled.contributions(model, own, others, classes[rows], names)
                for rows, own in batches(_ROWS_AT_ONCE_IF_SAMPLED)
            ]
    about = {"explained_class": model.classes_[classes]} if model.labels else {}
    about |= {"score": values} if model.labels and output.probability is None else {}
    titles = ["base", *(f"{_PREFIX}{name}" for name in names)]
    return about | dict(zip(titles, np.concatenate(parts).T + 0.0, strict=True))


def may_write(name: str) -> bool:
    return name in ("explained_class", "score", "base") or name.startswith(_PREFIX)
