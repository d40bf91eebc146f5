"""A multi-layer perceptron for tables.

Inputs are softly clipped, and can be encoded as piecewise-linear bins (Gorishniy et al. 2022). The weights
that predict are a running average, which does the job of a decaying learning rate without fixing the number
of epochs in advance. One fit can therefore be scored after every epoch.

scikit-learn's perceptron has no dropout, and spends three quarters of a fit outside its matrix products.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from foldwise.estimators import pieces
from foldwise.estimators.descent import Descent, Layers, Pace, gate

_BATCHES_PER_AVERAGE = 4
# The newest weights count this many times more than in a plain mean, so the start is soon forgotten.
_RECENCY = 5
# An epoch has this many batches. A large table has more, and each of its steps is then smaller.
_USUAL_BATCHES, _SMALLEST_BATCH, _LARGEST_BATCH = 16, 32, 512
_MOST_BINS = 512
_ROWS_AT_ONCE = 1_000


class _Network(BaseEstimator):
    # For a saved model that lacks it.
    n_networks = 1

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] = (128, 128),
        max_iter: int = 50,
        learning_rate_init: float = 0.04,
        alpha: float = 0.2,
        dropout: float = 0.0,
        bins: int = 0,
        batch_size: int | None = None,
        random_state: int | None = None,
        n_networks: int = 1,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.max_iter = max_iter
        self.learning_rate_init = learning_rate_init
        self.alpha = alpha
        self.dropout = dropout
        self.bins = bins
        self.batch_size = batch_size
        self.random_state = random_state
        self.n_networks = n_networks

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        for _ in self.staged_fit(X, y, sample_weight):
            pass
        return self

    def staged_fit(
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> Iterator[int]:
        """Yields after each epoch, when the estimator predicts as one fitted with that `max_iter`."""
        hidden = np.ravel(self.hidden_layer_sizes).tolist()
        if (
            min([self.max_iter, self.n_networks, *hidden]) < 1
            or self.learning_rate_init <= 0
            or self.alpha < 0
        ):
            raise ValueError(
                "max_iter, n_networks, hidden_layer_sizes and learning_rate_init must be above 0, "
                "and alpha 0 or more"
            )
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be from 0 to below 1, not {self.dropout}")
        X = np.asarray(X, dtype=np.float32)
        self.bin_columns_, self.bin_starts_, self.bin_widths_ = pieces.fitted(X, self.bins, _MOST_BINS)
        target, n_outputs = self._target(np.asarray(y))
        row_weights = np.ones(len(X)) if sample_weight is None else sample_weight / np.mean(sample_weight)
        row_weights = np.asarray(row_weights, dtype=np.float32)
        later_seeds = np.random.default_rng(self.random_state).integers(2**32, size=self.n_networks - 1)
        trainings = [
            self._epochs(X, target, row_weights, [*hidden, n_outputs], np.random.default_rng(seed))
            for seed in (self.random_state, *later_seeds)
        ]
        for epoch, networks in enumerate(zip(*trainings, strict=True), start=1):
            # Each layer's matrices and biases, stacked by network.
            self.layers_ = [
                (np.stack([matrix for matrix, _ in layers]), np.stack([bias[None] for _, bias in layers]))
                for layers in zip(*networks, strict=True)
            ]
            yield epoch

    def _epochs(
        self,
        X: np.ndarray,
        target: np.ndarray,
        row_weights: np.ndarray,
        widths: list[int],
        generator: np.random.Generator,
    ) -> Iterator[Layers]:
        """One network's layers after each epoch."""
        batch = min(
            len(X), self.batch_size or int(np.clip(len(X) // _USUAL_BATCHES, _SMALLEST_BATCH, _LARGEST_BATCH))
        )
        share, sources = min(1, _USUAL_BATCHES * batch / len(X)), np.r_[: X.shape[1], self.bin_columns_]
        rate = self.learning_rate_init
        pace = Pace(rate * share**0.5, min(rate * self.alpha * share, 0.5), self.dropout, batch)
        descent = Descent([len(sources), *widths], sources, pace, generator)
        average, updates = np.zeros_like(descent.weights), 0
        for _ in range(self.max_iter):
            # Whole batches only: a small last batch is a noisy step.
            order = generator.permutation(len(X))[: len(X) // batch * batch]
            for start in range(0, len(order), batch * _BATCHES_PER_AVERAGE):
                rows = order[start : start + batch * _BATCHES_PER_AVERAGE]
                inputs = self._inputs(X[rows])
                for at in range(0, len(rows), batch):
                    part = rows[at : at + batch]
                    descent.step(inputs[at : at + batch], target[part], row_weights[part])
                descent.keep_normal()
                average += _RECENCY / (updates + _RECENCY) * (descent.weights - average)
                updates += 1
            # In double precision, so that a row's prediction does not depend on the rows beside it.
            yield descent.layers(average.astype(float))

    def _target(self, y: np.ndarray) -> tuple[np.ndarray, int]:
        """What the network learns, and its number of outputs."""
        raise NotImplementedError

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        X = np.clip(X, -1e6, 1e6)
        clipped = X / np.sqrt(1 + np.square(X / 4))
        if not len(self.bin_columns_):
            return clipped
        return np.hstack([clipped, pieces.filled(X, self.bin_columns_, self.bin_starts_, self.bin_widths_)])

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        """By network, row and output."""
        X, parts = np.asarray(X, dtype=np.float32), []
        for start in range(0, len(X), _ROWS_AT_ONCE):
            values = self._inputs(X[start : start + _ROWS_AT_ONCE]).astype(float)[None]
            for matrix, bias in self.layers_[:-1]:
                values = values @ matrix + bias
                values *= gate(values)
            parts.append(values @ self.layers_[-1][0] + self.layers_[-1][1])
        return np.concatenate(parts, axis=1)


class NetworkClassifier(ClassifierMixin, _Network):
    def _target(self, y: np.ndarray) -> tuple[np.ndarray, int]:
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("the training rows hold only one class")
        return codes, len(self.classes_)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self._outputs(X), axis=2).mean(axis=0)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class NetworkRegressor(RegressorMixin, _Network):
    """Learns the standardised target, and predicts within the range that it saw."""

    def _target(self, y: np.ndarray) -> tuple[np.ndarray, int]:
        self.mean_, self.spread_, self.range_ = np.mean(y), np.std(y) or 1.0, (np.min(y), np.max(y))
        return ((y - self.mean_) / self.spread_).astype(np.float32), 1

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.clip(self.mean_ + self.spread_ * self._outputs(X).mean(axis=0)[:, 0], *self.range_)
