"""The baseline for multi-label text."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator


class LabelPrior(BaseEstimator):
    """Gives every row the commonest training labels."""

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        counts = y.sum(axis=0) if sample_weight is None else sample_weight @ y
        order = np.argsort(-counts, kind="stable")
        self.ranking_ = np.where(counts[order] > 0, order, -1).astype(np.int16)
        return self

    def rank_labels(self, X: Any, top: int) -> np.ndarray:
        return np.tile(self.ranking_[:top], (X.shape[0], 1))
