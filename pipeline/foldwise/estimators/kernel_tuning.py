"""Tunes a Gaussian process's kernel on its exact leave-one-out loss (Rasmussen and Williams 2006, 5.4.2).

The marginal likelihood is the usual choice, but it trusts the model's assumptions. On real tables it takes
class labels to be free of noise, and predicts worse.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from foldwise.estimators.distances import between

# From leave-one-out residuals to the gradient of their loss.
LossGradient = Callable[[np.ndarray], np.ndarray]

# Rounds the kernel's peak, where it would have no gradient.
_ROUNDING = 0.01
# As a share of the variance. It keeps the factorisation sound in single precision.
_LEAST_NOISE, _JITTERS = 2e-4, (1e-3, 1e-2, 0.1, 1, 10)
_RATE, _MOMENTUM, _SQUARES_MOMENTUM, _SMALL_GRADIENT = 0.35, 0.7, 0.9, 0.3


@dataclass(frozen=True)
class Kernel:
    """A Laplace kernel plus a linear one. Each has a weight for every input."""

    stretches: np.ndarray
    slopes: np.ndarray
    height: float
    noise: float

    def curved(self, rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Laplace kernel, and the distances in it."""
        scales = np.sqrt(self.stretches)
        distances = between(rows * scales, others * scales, _ROUNDING)
        values = np.subtract(float(np.log(self.height)), distances)
        return np.exp(values, out=values), distances

    def inverse_factor(self, rows: np.ndarray, curved: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The inverse of the Cholesky factor of the rows' covariance."""
        sloped = rows * np.sqrt(self.slopes)
        covariance = sloped @ sloped.T
        covariance += curved
        covariance[np.diag_indices(len(rows))] += self.noise / weights + _LEAST_NOISE * (1 + self.height)
        cholesky, invert = linalg.get_lapack_funcs(["potrf", "trtri"], [covariance])
        # With little noise and many equal rows, rounding can leave the matrix indefinite.
        for jitter in _JITTERS:
            factor, failed = cholesky(covariance.T, lower=1)
            if not failed:
                return invert(factor, lower=1, overwrite_c=1)[0]
            covariance[np.diag_indices(len(rows))] *= 1 + jitter
        raise ValueError("the rows' covariance cannot be factorised")


def gradient(
    kernel: Kernel, rows: np.ndarray, Y: np.ndarray, weights: np.ndarray, of_loss: LossGradient
) -> np.ndarray:
    """Of the leave-one-out loss, in the logs of the stretches, slopes, height and noise."""
    curved, distances = kernel.curved(rows, rows)
    half = kernel.inverse_factor(rows, curved, weights)
    precision = half.T @ half
    coefficients, own = precision @ Y, np.diag(precision)[:, None]
    residuals = coefficients / own
    pulls = (of_loss(residuals) / own).astype(rows.dtype)
    crossed = (precision @ pulls) @ coefficients.T
    # The gradient in each entry of the covariance.
    entries = (precision * (pulls * residuals).sum(axis=1)) @ precision - (crossed + crossed.T) / 2
    in_slopes = kernel.slopes * np.einsum("ij,ij->j", entries @ rows, rows)
    in_noise = kernel.noise * np.diag(entries) @ (1 / weights)
    in_height = np.vdot(entries, curved) + _LEAST_NOISE * kernel.height * np.trace(entries)
    entries *= curved / distances
    apart = entries.sum(axis=1) @ np.square(rows) - np.einsum("ij,ij->j", entries @ rows, rows)
    return np.r_[-kernel.stretches * apart, in_slopes, in_height, in_noise]


class Tuning:
    """Adam's steps on the logs of a kernel's weights. `sources` says which column each input comes from.

    An input's log weight is a sum: of terms for all inputs, for all pieces, for its column and for itself.
    `alpha` pulls the last two towards zero, so that inputs share what few rows cannot tell apart.
    """

    def __init__(self, inputs: np.ndarray, sources: np.ndarray, alpha: float) -> None:
        count, columns = len(sources), sources.max() + 1
        shared = np.column_stack([np.ones(count), np.arange(count) >= columns])
        terms = sparse.hstack([shared, sparse.eye(columns, format="csr")[sources], sparse.eye(count)])
        self._terms = sparse.block_diag([terms, terms, np.eye(2)], format="csr")
        pulls = np.r_[0.02, 0.1, np.full(columns, alpha / 2), np.full(count, alpha)]
        self._pulls, spread = np.r_[pulls, pulls, 0.05, 0.02], inputs.var(axis=0).sum() + 1e-6
        self._start = np.r_[np.repeat([0.5 / spread, 0.2 / spread], count), 1, 0.2]
        self._values, self._mean, self._squares = np.zeros((3, len(self._pulls)))
        self._steps = 0

    @property
    def kernel(self) -> Kernel:
        weights = self._start * np.exp(self._terms @ self._values)
        stretches, slopes = np.split(weights[:-2].astype(np.float32), 2)
        return Kernel(stretches, slopes, float(weights[-2]), float(weights[-1]))

    def step(self, of_logs: np.ndarray, share_left: float) -> None:
        """The rate falls to zero over the second half."""
        whole = self._terms.T @ of_logs + self._pulls * self._values
        self._steps += 1
        self._mean += (1 - _MOMENTUM) * (whole - self._mean)
        self._squares += (1 - _SQUARES_MOMENTUM) * (np.square(whole) - self._squares)
        size = np.sqrt(self._squares / (1 - _SQUARES_MOMENTUM**self._steps)) + _SMALL_GRADIENT
        self._values -= _RATE * min(1, 2 * share_left) * self._mean / (1 - _MOMENTUM**self._steps) / size
