"""Least squares on all products of the features up to a degree."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from foldwise.estimators.least_squares import LeastSquares

MOST_TERMS = 5_000


class PolynomialRegression(RegressorMixin, BaseEstimator):
    """Standardises before expanding: raw powers differ so much in size that least squares loses the
    answer."""

    def __init__(self, degree: int = 2, fit_intercept: bool = True, interaction_only: bool = False) -> None:
        self.degree = degree
        self.fit_intercept = fit_intercept
        self.interaction_only = interaction_only

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        width = np.shape(X)[1]
        terms = math.comb(width + self.degree, width) - 1
        if self.interaction_only:
            terms = sum(math.comb(width, order) for order in range(1, min(self.degree, width) + 1))
        if terms > MOST_TERMS:
            raise ValueError(
                f"degree {self.degree} on {width} features makes {terms:,} terms, over {MOST_TERMS:,}"
            )
        # Centring would bring an intercept back in.
        self.scaler_ = StandardScaler(with_mean=self.fit_intercept).fit(X)
        scaled = self.scaler_.transform(X)
        self.expansion_ = PolynomialFeatures(
            self.degree, interaction_only=self.interaction_only, include_bias=False
        )
        self.linear_ = LeastSquares(fit_intercept=self.fit_intercept, tol=1e-12, copy_X=False)
        self.linear_.fit(self.expansion_.fit_transform(scaled), y, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.linear_.predict(self.expansion_.transform(self.scaler_.transform(X)))
