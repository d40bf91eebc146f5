"""A linear or polynomial fit as an equation in the user's own units."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge, RidgeClassifier

from foldwise.estimators.enriched import innermost
from foldwise.estimators.polynomial import PolynomialRegression
from foldwise.estimators.preprocessor import Preprocessor

MOST_TERMS = 1_000
_LINEAR = (LinearRegression, Ridge, RidgeClassifier, ElasticNet, LogisticRegression)


@dataclass(frozen=True, eq=False)
class Equation:
    terms: tuple[str, ...]
    values: np.ndarray
    train_r2: float | None


def equation(
    estimator: Any, preprocessor: Any, X: Any, y: np.ndarray, task: str, weights: np.ndarray | None = None
) -> Equation | None:
    """None unless the estimator is one linear equation of a readable length. For two classes, it gives the
    score (in logistic regression, the log-odds) of the label that sorts last."""
    polynomial, preprocessor = isinstance(estimator, PolynomialRegression), innermost(preprocessor)
    linear = estimator.linear_ if polynomial else estimator
    if not (
        isinstance(X, np.ndarray) and isinstance(linear, _LINEAR) and isinstance(preprocessor, Preprocessor)
    ):
        return None
    slopes, intercept = np.ravel(getattr(linear, "coef_", ())), np.ravel(getattr(linear, "intercept_", ()))
    if len(slopes) > MOST_TERMS or len(intercept) != 1 or not (polynomial or len(slopes) == X.shape[1]):
        return None
    centres, spreads = preprocessor.centres_and_spreads()
    train_r2 = None
    if task == "regression" and (variance := _mean_square(y - np.average(y, weights=weights), weights)) > 0:
        errors = (estimator.predict(X) if polynomial else X @ slopes + intercept) - y
        train_r2 = float(1 - _mean_square(errors, weights) / variance)
    if not polynomial:
        values = np.concatenate([intercept - slopes @ (centres / spreads), slopes / spreads])
        return Equation(("intercept", *preprocessor.names), values, train_r2)
    if estimator.fit_intercept:
        centres = centres + spreads * estimator.scaler_.mean_
    terms = _multiplied_out(estimator.expansion_.powers_, slopes, centres, spreads * estimator.scaler_.scale_)
    terms[()] += intercept[0]
    names = preprocessor.names
    order = sorted(
        terms, key=lambda term: (sum(power for _, power in term), [(at, -power) for at, power in term])
    )
    spelled = (
        " ".join(names[at] + (f"^{power}" if power > 1 else "") for at, power in term) for term in order
    )
    return Equation(
        tuple(name or "intercept" for name in spelled), np.array([terms[t] for t in order]), train_r2
    )


def _mean_square(values: np.ndarray, weights: np.ndarray | None) -> float:
    """Overwrites `values`, to spare a copy."""
    return np.average(np.square(values, out=values), weights=weights)


def _multiplied_out(
    powers: np.ndarray, slopes: np.ndarray, centres: np.ndarray, spreads: np.ndarray
) -> dict[tuple[tuple[int, int], ...], float]:
    """Expands each product of ((x - centre) / spread) ** power by the binomial theorem."""
    terms: dict[tuple[tuple[int, int], ...], float] = defaultdict(float)
    for row, slope in zip(powers, slopes, strict=True):
        factors = [
            [
                (at, kept, math.comb(power, kept) * (-centres[at]) ** (power - kept) / spreads[at] ** power)
                for kept in range(power + 1)
            ]
            for at, power in enumerate(row.tolist())
            if power
        ]
        for choice in itertools.product(*factors):
            term = tuple((at, kept) for at, kept, _ in choice if kept)
            terms[term] += slope * math.prod(weight for _, _, weight in choice)
    return terms
