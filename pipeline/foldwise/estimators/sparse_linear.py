"""Logistic and ridge regression with one setting between them, and solvers that suit many sparse columns."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge

_TOLERANCE = 1e-3


class SparseLinear(BaseEstimator):
    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _keep(self, linear: Any) -> Self:
        linear.coef_ = linear.coef_.astype(float)  # so that it predicts in double precision
        self.linear_ = linear
        return self


class SparseLinearClassifier(ClassifierMixin, SparseLinear):
    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        # The tolerance is on the mean gradient, in which a rare term counts for less as rows are added.
        tolerance = _TOLERANCE * min(1, 1_000 / len(y))
        linear = LogisticRegression(C=self.C, solver="newton-cg", tol=tolerance).fit(X, y, sample_weight)
        self.classes_ = linear.classes_
        return self._keep(linear)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.linear_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        return self.linear_.predict(X)


class SparseLinearRegressor(RegressorMixin, SparseLinear):
    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        self.mean_, self.spread_ = np.mean(y), np.std(y) or 1.0
        linear = Ridge(1 / self.C, solver="sparse_cg", tol=_TOLERANCE)
        return self._keep(linear.fit(X, (y - self.mean_) / self.spread_, sample_weight))

    def predict(self, X: Any) -> np.ndarray:
        return self.mean_ + self.spread_ * self.linear_.predict(X)
