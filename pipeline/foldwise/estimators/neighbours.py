"""k nearest neighbours whose ties do not depend on k, so that one search serves every k."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.estimators.neighbour_search import nearest

_INPUT = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}


def vote_weights(distances: np.ndarray, weights: str) -> np.ndarray:
    if weights != "distance":
        return np.ones_like(distances)
    # As in scikit-learn, rows at distance 0 take the whole vote.
    return np.divide(1, distances, out=(distances == 0).astype(float), where=distances[:, :1] != 0)


class _Neighbours(BaseEstimator):
    X_: Any
    y_: np.ndarray

    def __init__(
        self, n_neighbors: int = 5, weights: str = "uniform", p: float = 2, metric: str = "minkowski"
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p
        self.metric = metric

    def fit(self, X: Any, y: Any) -> Self:
        if not isinstance(self.n_neighbors, Integral) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors must be a whole number from 1 up, not {self.n_neighbors!r}")
        if self.weights not in ("uniform", "distance"):
            raise ValueError(f"weights must be 'uniform' or 'distance', not {self.weights!r}")
        self.X_, self.y_ = validate_data(self, X, y, **_INPUT)
        if self.n_neighbors > len(self.y_):
            raise ValueError(f"n_neighbors={self.n_neighbors} is more than the {len(self.y_)} training rows")
        return self

    def _votes(self, X: Any, k: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The target and the weight of every query's first neighbour, then of its second, up to k."""
        check_is_fitted(self)
        queries = validate_data(self, X, reset=False, **_INPUT)
        distances, rows = nearest(self.X_, queries, k, self.metric, self.p)
        return zip(self.y_[rows.T], vote_weights(distances, self.weights).T, strict=True)


class NeighboursClassifier(ClassifierMixin, _Neighbours):
    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        return super().fit(X, codes)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        return next(self.predict_proba_path(X, [self.n_neighbors]))

    def predict_proba_path(self, X: Any, ks: Sequence[int]) -> Iterator[np.ndarray]:
        """Probabilities for each of the ascending `ks`."""
        tally = np.zeros((np.shape(X)[0], len(self.classes_)))
        for k, (codes, weights) in enumerate(self._votes(X, ks[-1]), start=1):
            tally[np.arange(len(tally)), codes] += weights
            if k in ks:
                yield tally / tally.sum(axis=1, keepdims=True)


class NeighboursRegressor(RegressorMixin, _Neighbours):
    def predict(self, X: Any) -> np.ndarray:
        return next(self.predict_path(X, [self.n_neighbors]))

    def predict_path(self, X: Any, ks: Sequence[int]) -> Iterator[np.ndarray]:
        """Predictions for each of the ascending `ks`."""
        total, weight = np.zeros((2, np.shape(X)[0]))
        for k, (targets, weights) in enumerate(self._votes(X, ks[-1]), start=1):
            total += targets * weights
            weight += weights
            if k in ks:
                yield total / weight
