"""A Gaussian process that learns how much each column matters, and each part of a number's range.

A large table is cut into regions. Each predicts from the training rows in and around it, so that time grows
with the rows and not with their cube.
"""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.cluster import KMeans

from foldwise.estimators import pieces
from foldwise.estimators.kernel_tuning import Tuning, gradient

# A fit holds every row's inputs, and its distance to every region.
MOST_ROWS = 100_000
_MOST_PIECES = 256
# A batch that held every row would let the kernel fit their noise.
_LARGEST_BATCH_SHARE = 2 / 3
_ROWS_FOR_ONE_REGION, _ROWS_PER_REGION, _ROWS_TO_LEARN_FROM = 3_200, 800, 1_800
_ROWS_AT_ONCE = 1_000
# Keep the log in the link smooth and finite where a class's value is near or below zero.
_LINK_ROUNDING, _LINK_FLOOR = 0.05, 0.03


@dataclass(frozen=True)
class Region:
    # The training rows that it learned from, and their coefficients for each output.
    rows: np.ndarray
    coefficients: np.ndarray


class _GaussianProcess(BaseEstimator):
    def __init__(
        self,
        alpha: float = 6.0,
        bins: int = 16,
        batch_size: int = 400,
        max_iter: int = 40,
        random_state: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.bins = bins
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.random_state = random_state

    def _solve(self, X: np.ndarray, Y: np.ndarray, sample_weight: Any) -> None:
        if len(X) > MOST_ROWS:
            raise ValueError(f"gaussian_process takes up to {MOST_ROWS:,} rows")
        if self.alpha < 0 or self.max_iter < 0 or self.batch_size < 2:
            raise ValueError("alpha and max_iter must be 0 or more, and batch_size 2 or more")
        weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        self.rows_, Y, weights = (one[weights > 0] for one in (np.asarray(X, np.float32), Y, weights))
        weights = weights / weights.mean()
        self.mean_ = np.average(Y, axis=0, weights=weights)
        self.spread_ = float(np.average(np.square(Y - self.mean_).mean(axis=1), weights=weights) ** 0.5) or 1
        self.pieces_ = pieces.fitted(self.rows_, self.bins, _MOST_PIECES)
        inputs = self._uncentred(self.rows_)
        self.centre_ = inputs.mean(axis=0)
        inputs -= self.centre_
        scaled = ((Y - self.mean_) / self.spread_).astype(np.float32)
        self._tune(inputs, scaled, Y, weights)
        self.regions_, left_out = [], np.full_like(Y, np.nan)
        for rows, own in self._cut(inputs):
            near = inputs[rows]
            half = self.kernel_.inverse_factor(near, self.kernel_.curved(near, near)[0], weights[rows])
            self.regions_.append(Region(rows, coefficients := half.T @ (half @ scaled[rows])))
            residuals = coefficients / np.einsum("ij,ij->j", half, half)[:, None]
            left_out[rows[own]] = (Y[rows] - self.spread_ * residuals)[own]
        known = ~np.isnan(left_out[:, 0])
        self._calibrate(left_out[known], Y[known], weights[known])

    def _tune(self, inputs: np.ndarray, scaled: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> None:
        tuning = Tuning(inputs, np.r_[: self.rows_.shape[1], self.pieces_[0]], self.alpha)
        generator = np.random.default_rng(self.random_state)
        size = min(self.batch_size, round(len(Y) * _LARGEST_BATCH_SHARE))
        for done in range(self.max_iter):
            at = generator.choice(len(Y), size, replace=False)
            of_loss = partial(self._loss_gradient, Y[at], weights[at])
            of_batch = gradient(tuning.kernel, inputs[at], scaled[at], weights[at], of_loss)
            tuning.step(of_batch * len(Y) / size, 1 - done / self.max_iter)
        self.kernel_ = tuning.kernel

    def _cut(self, inputs: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each region, the rows to learn from, and which of those lie inside it."""
        self.map_ = None
        if len(inputs) <= _ROWS_FOR_ONE_REGION:
            return [(np.arange(len(inputs)), np.ones(len(inputs), bool))]
        points = inputs.astype(float) * np.sqrt(self.kernel_.stretches)
        count = len(points) // _ROWS_PER_REGION
        self.map_ = KMeans(count, init="random", n_init=1, max_iter=8, random_state=self.random_state)
        with warnings.catch_warnings(action="ignore"):  # of fewer distinct rows than regions
            distances = self.map_.fit_transform(points)
        inside, margins = distances.argmin(axis=1), distances - distances.min(axis=1, keepdims=True)
        nearest = (np.argsort(one, kind="stable")[:_ROWS_TO_LEARN_FROM] for one in margins.T)
        return [(rows, inside[rows] == at) for at, rows in enumerate(nearest)]

    def _loss_gradient(self, Y: np.ndarray, weights: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Of the negative log likelihood, in the scaled leave-one-out residuals."""
        raise NotImplementedError

    def _calibrate(self, left_out: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> None:
        """Takes the leave-one-out predictions."""

    def _uncentred(self, X: np.ndarray) -> np.ndarray:
        X = np.clip(X, -1e6, 1e6)
        return np.hstack([X / np.sqrt(1 + np.square(X / 3)), pieces.filled(X, *self.pieces_)])

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        return self._uncentred(X) - self.centre_

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        # In double precision, so that a row's prediction hardly depends on the rows beside it.
        X, kernel = np.asarray(X, np.float32).astype(float), self.kernel_
        sums, inside = np.empty((len(X), len(self.mean_))), np.zeros(len(X), int)
        if self.map_ is not None:
            for part in _parts(np.arange(len(X))):
                inside[part] = self.map_.predict(self._inputs(X[part]) * np.sqrt(kernel.stretches))
        for at in np.unique(inside):
            region = self.regions_[at]
            known = self._inputs(self.rows_[region.rows].astype(float))
            slopes = (known * kernel.slopes).T @ region.coefficients
            for part in _parts(np.flatnonzero(inside == at)):
                rows = self._inputs(X[part])
                sums[part] = kernel.curved(rows, known)[0] @ region.coefficients + rows @ slopes
        return self.mean_ + self.spread_ * sums


def _parts(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]


class GaussianProcessRegressor(RegressorMixin, _GaussianProcess):
    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        self._solve(X, np.asarray(y, dtype=float)[:, None], sample_weight)
        return self

    def _loss_gradient(self, Y: np.ndarray, weights: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        weighted = weights[:, None] * residuals
        return weighted / (np.mean(weighted * residuals) + 1e-6)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._outputs(X)[:, 0]


class GaussianProcessClassifier(ClassifierMixin, _GaussianProcess):
    """Fits each class's indicator. A logit is a weighted sum of that fit and of its log."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.link_ = np.array([1, 0.7])
        self._solve(X, np.eye(len(self.classes_))[codes], sample_weight)
        return self

    def _loss_gradient(self, Y: np.ndarray, weights: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        self._calibrate(left_out := Y - self.spread_ * residuals, Y, weights)
        positive = _positive_part(left_out)
        slopes = self.link_[0] + self.link_[1] * positive / (2 * positive - left_out) / (
            positive + _LINK_FLOOR
        )
        return -self.spread_ * weights[:, None] * (self._linked(left_out) - Y) * slopes

    def _calibrate(self, left_out: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> None:
        terms, weighted = _terms(left_out), weights[:, None]

        def loss(link: np.ndarray) -> tuple[float, np.ndarray]:
            logs = special.log_softmax(terms @ link, axis=1)
            value = link @ link / 4 - (weighted * Y * logs).sum()
            return value, link / 2 + np.tensordot(weighted * (np.exp(logs) - Y), terms)

        self.link_ = optimize.minimize(loss, self.link_, jac=True, bounds=[(0, 20)] * 2, tol=1e-4).x

    def _linked(self, values: np.ndarray) -> np.ndarray:
        return special.softmax(_terms(values) @ self.link_, axis=1)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._linked(self._outputs(X))

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _positive_part(values: np.ndarray) -> np.ndarray:
    return (values + np.hypot(values, _LINK_ROUNDING)) / 2


def _terms(values: np.ndarray) -> np.ndarray:
    return np.stack([values, np.log(_positive_part(values) + _LINK_FLOOR)], axis=-1)
