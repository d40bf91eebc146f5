"""Adapters that let an estimator object, which sees the user's columns and labels, act like any other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.dataset import Features
from foldwise.data.raw import Raw


class Steps:
    """Takes the place of the preprocessor: the user's X, passed through their Pipeline's earlier steps."""

    def __init__(self, transformers: Sequence[Any] = ()) -> None:
        self.transformers = [step for step in transformers if step is not None and step != "passthrough"]

    def fit_transform(self, raw: Raw) -> Any:
        X = raw.X
        for step in self.transformers:
            X = (
                step.fit_transform(X, raw.y)
                if hasattr(step, "fit_transform")
                else step.fit(X, raw.y).transform(X)
            )
        return X

    def transform(self, features: Features, rows: np.ndarray) -> Any:
        assert features.raw
        X = Raw(features.raw.X).take(rows).X
        for step in self.transformers:
            X = step.transform(X)
        return X


class Recoded:
    """A classifier that was fitted on the user's labels, giving positions in `classes` instead."""

    def __init__(self, estimator: Any, classes: np.ndarray) -> None:
        self._estimator, self._index = estimator, pd.Index(classes)

    def __getattr__(self, name: str) -> Any:
        if name in ("predict_proba", "decision_function", "get_params", "set_params"):
            return getattr(self._estimator, name)
        if name == "classes_":
            return self._codes(self._estimator.classes_)
        raise AttributeError(name)

    def predict(self, X: Any) -> np.ndarray:
        return self._codes(self._estimator.predict(X))

    def _codes(self, labels: Any) -> np.ndarray:
        values = np.ravel(np.asarray(labels))
        return self._index.get_indexer(values.astype(bool) if self._index.dtype == bool else values)


class Renumbered(Recoded):
    """For XGBoost, which wants the classes 0, 1, 2, ... even if its training rows lack one of them."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def fit(self, X: Any, y: np.ndarray, sample_weight: Any = None) -> None:
        self._present, codes = np.unique(y, return_inverse=True)
        self._estimator.fit(X, codes, sample_weight=sample_weight)

    def _codes(self, labels: Any) -> np.ndarray:
        return self._present[labels]


def in_codes(estimator: Any, preprocessor: Any, classes: np.ndarray) -> Any:
    return Recoded(estimator, classes) if isinstance(preprocessor, Steps) and len(classes) else estimator
