"""A multi-layer perceptron for tables.

Inputs are softly clipped, and can be encoded as piecewise-linear bins (Gorishniy et al. 2022). The weights
that predict are a running average, which does the job of a decaying learning rate without fixing the number
of epochs in advance. One fit can therefore be scored after every epoch.

scikit-learn's perceptron has no dropout, and spends three quarters of a fit outside its matrix products.
"""

import itertools
from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

Layers = list[tuple[np.ndarray, np.ndarray]]

_BATCHES_PER_AVERAGE = 8
# The newest weights count this many times more than in a plain mean, so the start is soon forgotten.
_RECENCY = 5
_MOST_BINS = 512
_MOST_ROWS_FOR_QUANTILES = 50_000
_ROWS_AT_ONCE = 10_000
# Weights of dead units would decay to subnormal numbers, on which some processors are very slow.
_SMALLEST_WEIGHT = np.float32(1e-7)
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99


class _Descent:
    """Adam on the weights of a ReLU network, all held in one array."""

    def __init__(
        self, sizes: list[int], network: "_Network", batch: int, generator: np.random.Generator
    ) -> None:
        self._sizes, self._generator, self._steps = sizes, generator, 0
        self._rate = network.learning_rate_init
        count = sum((above + 1) * below for above, below in itertools.pairwise(sizes))
        self.weights, self._gradient, self._mean, self._squares, self._penalty = np.zeros(
            (5, count), np.float32
        )
        self._layers, self._gradients = self.layers(self.weights), self.layers(self._gradient)
        for (matrix, bias), (penalty, _) in zip(self._layers, self.layers(self._penalty), strict=True):
            bound = np.sqrt(6 / sum(matrix.shape))
            matrix[:], bias[:] = (generator.uniform(-bound, bound, part.shape) for part in (matrix, bias))
            penalty[:] = network.alpha / batch
        # Masks are slices of one long draw, since drawing each afresh would cost as much as the step.
        kept = generator.random(4 * batch * max(sizes)) >= network.dropout
        self._masks = (kept / (1 - network.dropout)).astype(np.float32) if network.dropout else None

    def layers(self, weights: np.ndarray) -> Layers:
        """Views of each layer's matrix and bias."""
        shapes = [(above + 1, below) for above, below in itertools.pairwise(self._sizes)]
        blocks = np.split(weights, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
        return [
            ((both := block.reshape(shape))[:-1], both[-1])
            for block, shape in zip(blocks, shapes, strict=True)
        ]

    def step(self, X: np.ndarray, target: np.ndarray, row_weights: np.ndarray) -> None:
        """Lowers the log loss of class codes, or half the squared error of numbers."""
        inputs, slopes = [X], []
        for matrix, bias in self._layers[:-1]:
            values = inputs[-1] @ matrix + bias
            slopes.append((values > 0).astype(np.float32))
            if self._masks is not None:
                start = self._generator.integers(len(self._masks) - values.size)
                slopes[-1] *= self._masks[start : start + values.size].reshape(values.shape)
            inputs.append(np.multiply(values, slopes[-1], out=values))
        error = inputs[-1] @ self._layers[-1][0] + self._layers[-1][1]
        if target.dtype.kind == "f":
            error -= target[:, None]
        else:
            np.exp(np.maximum(error - error.max(axis=1, keepdims=True), -20), out=error)
            error /= error.sum(axis=1, keepdims=True)
            error[np.arange(len(X)), target] -= 1
        error *= row_weights[:, None] / len(X)
        for depth in reversed(range(len(inputs))):
            np.matmul(inputs[depth].T, error, out=self._gradients[depth][0])
            error.sum(axis=0, out=self._gradients[depth][1])
            if depth:
                error = error @ self._layers[depth][0].T
                error *= slopes[depth - 1]
        self._update()

    def _update(self) -> None:
        self._steps += 1
        gradient = self._gradient + self._penalty * self.weights
        self._mean += (1 - _MOMENTUM) * (gradient - self._mean)
        self._squares += (1 - _SQUARES_MOMENTUM) * (gradient * gradient + 1e-16 - self._squares)
        rate = self._rate * (1 - _SQUARES_MOMENTUM**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        self.weights -= rate * self._mean / np.sqrt(self._squares)

    def keep_normal(self) -> None:
        np.copysign(np.maximum(np.abs(self.weights), _SMALLEST_WEIGHT), self.weights, out=self.weights)
        self._mean[np.abs(self._mean) < 1e-20] = 0


class _Network(BaseEstimator):
    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] = (128, 128),
        max_iter: int = 50,
        learning_rate_init: float = 0.003,
        alpha: float = 0.01,
        dropout: float = 0.0,
        bins: int = 0,
        batch_size: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.max_iter = max_iter
        self.learning_rate_init = learning_rate_init
        self.alpha = alpha
        self.dropout = dropout
        self.bins = bins
        self.batch_size = batch_size
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        for _ in self.staged_fit(X, y, sample_weight):
            pass
        return self

    def staged_fit(
        self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> Iterator[int]:
        """Yields after each epoch, when the estimator predicts as one fitted with that `max_iter`."""
        hidden = np.ravel(self.hidden_layer_sizes).tolist()
        if min([self.max_iter, *hidden]) < 1 or self.learning_rate_init <= 0 or self.alpha < 0:
            raise ValueError(
                "max_iter, hidden_layer_sizes and learning_rate_init must be above 0, and alpha 0 or more"
            )
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be from 0 to below 1, not {self.dropout}")
        X, generator = np.asarray(X, dtype=np.float32), np.random.default_rng(self.random_state)
        self._fit_bins(X[:: len(X) // _MOST_ROWS_FOR_QUANTILES + 1])
        batch = min(len(X), self.batch_size or int(np.clip(len(X) // 24, 32, 256)))
        target, n_outputs = self._target(np.asarray(y))
        row_weights = np.ones(len(X)) if sample_weight is None else sample_weight / np.mean(sample_weight)
        row_weights = np.asarray(row_weights, dtype=np.float32)
        descent = _Descent([self._inputs(X[:1]).shape[1], *hidden, n_outputs], self, batch, generator)
        average, updates = np.zeros_like(descent.weights), 0
        for epoch in range(1, self.max_iter + 1):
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
            self.layers_ = descent.layers(average.astype(float))
            yield epoch

    def _target(self, y: np.ndarray) -> tuple[np.ndarray, int]:
        """What the network learns, and its number of outputs."""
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
        X = np.clip(X, -1e6, 1e6)
        clipped = X / np.sqrt(1 + np.square(X / 4))
        if not len(self.bin_columns_):
            return clipped
        filled = np.clip((X[:, self.bin_columns_] - self.bin_starts_) / self.bin_widths_, 0, 1)
        return np.hstack([clipped, filled - np.float32(0.5)])

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        X, pieces = np.asarray(X, dtype=np.float32), []
        for start in range(0, len(X), _ROWS_AT_ONCE):
            values = self._inputs(X[start : start + _ROWS_AT_ONCE]).astype(float)
            for matrix, bias in self.layers_[:-1]:
                values = np.maximum(values @ matrix + bias, 0)
            pieces.append(values @ self.layers_[-1][0] + self.layers_[-1][1])
        return np.concatenate(pieces)


class NetworkClassifier(ClassifierMixin, _Network):
    def _target(self, y: np.ndarray) -> tuple[np.ndarray, int]:
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("the training rows hold only one class")
        return codes, len(self.classes_)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self._outputs(X), axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class NetworkRegressor(RegressorMixin, _Network):
    """Learns the standardised target, and predicts within the range that it saw."""

    def _target(self, y: np.ndarray) -> tuple[np.ndarray, int]:
        self.mean_, self.spread_, self.range_ = np.mean(y), np.std(y) or 1.0, (np.min(y), np.max(y))
        return ((y - self.mean_) / self.spread_).astype(np.float32), 1

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.clip(self.mean_ + self.spread_ * self._outputs(X)[:, 0], *self.range_)
