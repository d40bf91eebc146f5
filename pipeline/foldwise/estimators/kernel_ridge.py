"""Ridge regression with a Laplace kernel, in a distance that it learns.

Each round fits the kernel, and then stretches the directions in which that fit changes most (a recursive
feature machine: Radhakrishnan et al. 2024). On small tables its mistakes differ from those of trees.
"""

from typing import Any, Self

import numpy as np
from scipy import linalg, optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from foldwise.estimators.distances import between

# A fit takes memory by the square of the rows, and time by the cube.
MOST_ROWS = 15_000
_ROWS_FOR_STRETCH, _ROWS_FOR_GRADIENTS, _ROWS_FOR_WIDTH = 2_000, 1_000, 200
_ROWS_AT_ONCE, _QUANTILES = 1_000, 64
# The standard deviation of a uniform distribution.
_RANK_SPREAD = 12**-0.5


class _KernelRidge(BaseEstimator):
    def __init__(
        self,
        alpha: float = 0.05,
        width: float = 3.0,
        rounds: int = 2,
        power: float = 0.3,
        rotate: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.width = width
        self.rounds = rounds
        self.power = power
        self.rotate = rotate
        self.random_state = random_state

    def _solve(self, X: np.ndarray, Y: np.ndarray, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
        """Fits the columns of Y. Returns the Cholesky factor, and the rows in the order that it has them."""
        if len(X) > MOST_ROWS or self.alpha <= 0 or self.width <= 0:
            raise ValueError(f"kernel_ridge takes up to {MOST_ROWS:,} rows, and alpha and width above 0")
        weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        order = np.random.default_rng(self.random_state).permutation(np.flatnonzero(weights))
        X, weights = np.asarray(X, dtype=float)[order], weights[order]
        self.mean_, penalty = (
            np.average(Y[order], axis=0, weights=weights),
            self.alpha * weights.mean() / weights,
        )
        Y = (Y[order] - self.mean_).astype(np.float32)
        edges = (
            np.unique(np.quantile(column, np.linspace(0, 1, _QUANTILES), method="nearest")) for column in X.T
        )
        self.ranks_ = {
            at: (own, _mid_ranks(np.sort(X[:, at]), own))
            for at, own in enumerate(edges)
            if len(own) > 2 and np.ptp(own) > 1e-9
        }
        inputs, self.stretch_ = self._inputs(X).astype(np.float32), np.eye(X.shape[1], dtype=np.float32)
        few = slice(_ROWS_FOR_STRETCH)
        for _ in range(self.rounds):
            self._fit_kernel(inputs[few], Y[few], penalty[few])
            self.stretch_ = self._learned_stretch()
        return self._fit_kernel(inputs, Y, penalty), order

    def _fit_kernel(self, inputs: np.ndarray, Y: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        self.centres_ = inputs @ self.stretch_
        kernel = between(self.centres_, self.centres_)
        typical = np.median(kernel[:_ROWS_FOR_WIDTH]) or kernel.max() or 1
        self.scale_ = float(self.width * typical)
        np.exp(np.multiply(kernel, -1 / self.scale_, out=kernel), out=kernel)
        np.fill_diagonal(kernel, 1 + penalty)
        factor = linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
        self.coefficients_ = linalg.cho_solve((factor, True), Y, check_finite=False)
        return factor

    def _learned_stretch(self) -> np.ndarray:
        """A power of the mean outer product of the fit's gradients."""
        rows = self.centres_[:_ROWS_FOR_GRADIENTS]
        distances = between(rows, self.centres_)
        apart = distances > 0.01 * self.scale_ / self.width  # the kernel has no gradient at its peak
        slopes = np.divide(
            np.exp(-distances / self.scale_), distances, out=np.zeros_like(distances), where=apart
        )
        outer = np.zeros(self.stretch_.shape)
        for column in self.coefficients_.T / (np.abs(self.coefficients_).max() or 1):
            gradients = slopes @ (column[:, None] * self.centres_) - (slopes @ column)[:, None] * rows
            gradients = gradients @ self.stretch_.T
            outer += gradients.T @ gradients
        if not outer.any():
            return self.stretch_
        sizes, directions = np.linalg.eigh(outer) if self.rotate else (np.diag(outer), np.eye(len(outer)))
        return (directions * (np.maximum(sizes, 0) / sizes.max()) ** self.power).astype(np.float32)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        """Standardised columns, softly clipped and mixed half and half with their ranks."""
        inputs = X / np.sqrt(1 + np.square(X / 3))
        for at, (edges, ranks) in self.ranks_.items():
            inputs[:, at] = (inputs[:, at] + (np.interp(X[:, at], edges, ranks) - 0.5) / _RANK_SPREAD) / 2
        return inputs

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        # In double precision, so that a row's prediction hardly depends on the rows beside it.
        rows, centres = self._inputs(np.asarray(X, dtype=float)) @ self.stretch_, self.centres_.astype(float)
        parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
        sums = [np.exp(between(part, centres) / -self.scale_) @ self.coefficients_ for part in parts]
        return self.mean_ + np.concatenate(sums)


def _mid_ranks(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(ordered))


class KernelRidgeRegressor(RegressorMixin, _KernelRidge):
    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        self._solve(X, np.asarray(y, dtype=float)[:, None], sample_weight)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._outputs(X)[:, 0]


class KernelRidgeClassifier(ClassifierMixin, _KernelRidge):
    """Fits each class's indicator. Exact leave-one-out values then set the link to probabilities."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        indicators = np.eye(len(self.classes_))[codes]
        factor, order = self._solve(X, indicators, sample_weight)
        inverse = linalg.lapack.strtri(factor, lower=1, overwrite_c=1)[0]
        left_out = indicators[order] - self.coefficients_ / np.einsum("ij,ij->j", inverse, inverse)[:, None]
        weights = None if sample_weight is None else np.asarray(sample_weight)[order]

        def loss(link: np.ndarray) -> float:
            of_truth = _linked(left_out, link)[np.arange(len(order)), codes[order]]
            return -np.average(np.log(of_truth + 1e-3), weights=weights)

        self.link_ = optimize.minimize(loss, [1, 0.7], bounds=[(0, 20)] * 2).x
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return _linked(self._outputs(X), self.link_)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def _linked(values: np.ndarray, link: np.ndarray) -> np.ndarray:
    return special.softmax(link[0] * values + link[1] * np.log(np.maximum(values, 0) + 0.03), axis=1)
