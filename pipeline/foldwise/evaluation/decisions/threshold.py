"""Chooses a threshold on validation predictions, with scikit-learn's TunedThresholdClassifierCV."""

from typing import Any, Self

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

from foldwise.config.settings import Gains
from foldwise.estimators.outputs import Output
from foldwise.search.metrics import Metric, Truth

# Beyond this many folds, or below this many rows in one, the predictions are pooled.
_MOST_FOLDS, _FEWEST_ROWS = 50, 10
# scikit-learn's 100 even steps are too coarse if the best lies within this many of an end.
_END_STEPS, _QUANTILES = 2, 200


class _GivenProbability(ClassifierMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.arange(2)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([1 - X[:, 0], X[:, 0]])


def break_even(gains: Gains) -> float:
    """The best threshold if probabilities are exact (Elkan 2001)."""
    return (gains.tn - gains.fp) / (gains.tn - gains.fp + gains.tp - gains.fn)


def tuned(metric: Metric, truth: Truth, probability: np.ndarray, folds: np.ndarray) -> float | None:
    """The threshold with the best mean score over the folds. None if the predictions give no choice."""
    positive = truth.positive
    assert positive is not None
    if _is_constant(probability) or len(np.unique(truth.y)) < 2:
        return None
    rows = np.arange(len(folds))
    parts = [rows[folds == fold] for fold in np.unique(folds)[: _MOST_FOLDS + 1]]
    if len(parts) > _MOST_FOLDS or any(len(p) < _FEWEST_ROWS or _is_constant(probability[p]) for p in parts):
        parts = [rows]

    def score(_: np.ndarray, acts: np.ndarray, rows: np.ndarray) -> float:
        found = metric.score(truth.take(rows), Output(np.where(acts, positive, 1 - positive)))
        return metric.sign * found if np.isfinite(found) else -1e300

    def search(thresholds: Any) -> Any:
        # Routing is how each fold's row numbers, and so its weights, reach the metric.
        with sklearn.config_context(enable_metadata_routing=True):
            return TunedThresholdClassifierCV(
                _GivenProbability(),
                scoring=make_scorer(score).set_score_request(rows=True),
                thresholds=thresholds,
                cv=[(rows, part) for part in parts],
                store_cv_results=True,
            ).fit(probability[:, None], (truth.y == positive) * 1, rows=rows)

    found = search(100)
    if not _END_STEPS <= found.cv_results_["scores"].argmax() < 100 - _END_STEPS:
        finer = search(np.unique(np.quantile(probability, np.linspace(0, 1, _QUANTILES))))
        found = finer if finer.best_score_ > found.best_score_ else found
    return float(found.best_threshold_)


def _is_constant(probability: np.ndarray) -> bool:
    return bool(np.isclose(probability.min(), probability.max()))
