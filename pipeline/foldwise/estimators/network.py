"""scikit-learn's multi-layer perceptron, adapted to tables.

Inputs are softly clipped, and can be encoded as piecewise-linear bins (Gorishniy et al. 2022). The weights
that predict are a running average, which does the job of a decaying learning rate without fixing the number
of epochs in advance. One fit can therefore be scored after every epoch.
"""

import copy
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

_BATCHES_PER_AVERAGE = 16
# The newest weights count this many times more than in a plain mean, so the start is soon forgotten.
_RECENCY = 5
_MOST_BINS = 512
_MOST_ROWS_FOR_QUANTILES = 50_000
_ROWS_AT_ONCE = 10_000
# Weights of dead units would decay to subnormal numbers, on which some processors are very slow.
_SMALLEST_WEIGHT = np.float32(1e-7)


class _Network(BaseEstimator):
    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] = (128, 128),
        max_iter: int = 50,
        learning_rate_init: float = 0.003,
        alpha: float = 0.01,
        bins: int = 0,
        batch_size: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.max_iter = max_iter
        self.learning_rate_init = learning_rate_init
        self.alpha = alpha
        self.bins = bins
        self.batch_size = batch_size
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        for _ in self.staged_fit(X, y):
            pass
        return self

    def staged_fit(self, X: np.ndarray, y: np.ndarray) -> Iterator[int]:
        """Yields after each epoch, when the estimator predicts as one fitted with that `max_iter`."""
        if self.max_iter < 1:
            raise ValueError(f"max_iter must be 1 or more, not {self.max_iter}")
        X, generator = np.asarray(X, dtype=np.float32), np.random.default_rng(self.random_state)
        self._fit_bins(X[:: len(X) // _MOST_ROWS_FOR_QUANTILES + 1])
        batch = min(len(X), self.batch_size or int(np.clip(len(X) // 24, 32, 256)))
        settings = {
            name: getattr(self, name) for name in ("hidden_layer_sizes", "learning_rate_init", "alpha")
        }
        network, y, options = self._start(y, batch_size=batch, shuffle=False, **settings)
        network.set_params(random_state=self.random_state)
        average: list[np.ndarray] = []
        updates = 0
        for epoch in range(1, self.max_iter + 1):
            # Whole batches only: a small last batch is a noisy step.
            order = generator.permutation(len(X))[: len(X) // batch * batch]
            for start in range(0, len(order), batch * _BATCHES_PER_AVERAGE):
                rows = order[start : start + batch * _BATCHES_PER_AVERAGE]
                with config_context(assume_finite=True, skip_parameter_validation=updates > 0):
                    network.partial_fit(self._inputs(X[rows]), y[rows], **({} if updates else options))
                for weights in network.coefs_:
                    np.copysign(np.maximum(np.abs(weights), _SMALLEST_WEIGHT), weights, out=weights)
                current, share = network.coefs_ + network.intercepts_, _RECENCY / (updates + _RECENCY)
                average = [
                    old + share * (new - old) for old, new in zip(average or current, current, strict=True)
                ]
                updates += 1
            self.network_ = copy.copy(network)
            # In double precision, so that a row's prediction does not depend on the rows beside it.
            doubles, layers = [part.astype(float) for part in average], len(network.coefs_)
            self.network_.coefs_, self.network_.intercepts_ = doubles[:layers], doubles[layers:]
            yield epoch

    def _start(self, y: np.ndarray, **settings: Any) -> tuple[Any, np.ndarray, dict[str, Any]]:
        """The unfitted network, the target that it learns, and the options of its first `partial_fit`."""
        raise NotImplementedError

    def _fit_bins(self, X: np.ndarray) -> None:
        numeric = [at for at in range(X.shape[1]) if self.bins and len(np.unique(X[:, at])) > 2]
        count = min(self.bins, _MOST_BINS // max(1, len(numeric)))
        bins = []
        for at in numeric if count > 1 else ():
            edges = np.unique(np.quantile(X[:, at], np.linspace(0, 1, count + 1), method="nearest"))
            bins += [
                (at, low, width) for low, width in zip(edges, np.diff(edges), strict=False) if width > 1e-6
            ]
        columns, self.bin_starts_, self.bin_widths_ = np.array(bins, dtype=np.float32).reshape(-1, 3).T
        self.bin_columns_ = columns.astype(int)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        clipped = X / np.hypot(1, X / 4)
        if not len(self.bin_columns_):
            return clipped
        filled = np.clip((X[:, self.bin_columns_] - self.bin_starts_) / self.bin_widths_, 0, 1)
        return np.hstack([clipped, filled - np.float32(0.5)])

    def _in_pieces(self, predict: Any, X: np.ndarray) -> np.ndarray:
        X = np.asarray(X, dtype=np.float32)
        pieces = (self._inputs(X[at : at + _ROWS_AT_ONCE]) for at in range(0, len(X), _ROWS_AT_ONCE))
        return np.concatenate([predict(piece.astype(float)) for piece in pieces])


class NetworkClassifier(ClassifierMixin, _Network):
    def _start(self, y: np.ndarray, **settings: Any) -> tuple[Any, np.ndarray, dict[str, Any]]:
        from sklearn.neural_network import MLPClassifier

        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise ValueError("the training rows hold only one class")
        return MLPClassifier(**settings), np.asarray(y), {"classes": self.classes_}

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._in_pieces(self.network_.predict_proba, X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class NetworkRegressor(RegressorMixin, _Network):
    """Learns the standardised target, and predicts within the range that it saw."""

    def _start(self, y: np.ndarray, **settings: Any) -> tuple[Any, np.ndarray, dict[str, Any]]:
        from sklearn.neural_network import MLPRegressor

        self.mean_, self.spread_, self.range_ = np.mean(y), np.std(y) or 1.0, (np.min(y), np.max(y))
        return MLPRegressor(**settings), ((y - self.mean_) / self.spread_).astype(np.float32), {}

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.clip(self.mean_ + self.spread_ * self._in_pieces(self.network_.predict, X), *self.range_)
