"""Trains the weights of a SiLU network whose inputs each have a learned scale.

Hidden layers take Muon's steps (Jordan et al. 2024): the momentum, made nearly orthogonal. On tables that
reaches a lower loss than Adam in about half the epochs. The other weights take Adam's steps.
"""

import itertools
from dataclasses import dataclass

import numpy as np

Layers = list[tuple[np.ndarray, np.ndarray]]
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.99
# Adam's rates, as multiples of Muon's: for the biases and the last layer, and for the inputs' scales.
_ADAM_RATE, _SCALE_RATE = 0.1, 1.2
# Each quintic step moves every singular value towards 1.
_NEWTON_SCHULZ = ((4.08, -6.89, 2.93), (3.74, -5.59, 2.30), (2.84, -3.05, 1.20))
_SMOOTHING = 0.01
# Weights of dead units would decay to subnormal numbers, on which some processors are very slow.
_SMALLEST_WEIGHT = np.float32(1e-7)
_SHARPNESS = 1.7


@dataclass(frozen=True)
class Pace:
    rate: float
    # The share by which each step shrinks the hidden layers' weights.
    decay: float
    dropout: float
    batch: int


def gate(values: np.ndarray) -> np.ndarray:
    """The activation is `values * gate(values)`."""
    opened = np.tanh(values * (_SHARPNESS / 2))
    opened += 1
    return np.multiply(opened, 0.5, out=opened)


def orthogonal(matrix: np.ndarray) -> np.ndarray:
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonal(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for linear, cubic, quintic in _NEWTON_SCHULZ:
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * (gram @ gram)) @ matrix
    return matrix


class Descent:
    """All weights are held in one array: the hidden matrices first, and the inputs' scales last.

    `sources` says which column each input comes from. Inputs from the same column share a scale.
    """

    def __init__(
        self, sizes: list[int], sources: np.ndarray, pace: Pace, generator: np.random.Generator
    ) -> None:
        self._shapes = list(itertools.pairwise(sizes))
        self._sources, self._pace, self._generator, self._steps = sources, pace, generator, 0
        self._ends = np.cumsum([above * below for above, below in self._shapes] + sizes[1:])
        self.weights, self._gradient, self._mean = np.zeros(
            (3, self._ends[-1] + sources.max() + 1), np.float32
        )
        self._layers, self._gradients, self._means = map(
            self._views, (self.weights, self._gradient, self._mean)
        )
        for layer in self._layers:
            bound = np.sqrt(6 / sum(layer[0].shape))
            for part in layer:
                part[:] = generator.uniform(-bound, bound, part.shape)
        self._scales = slice(self._ends[-1], None)
        self.weights[self._scales] = 1
        self._by_adam = slice(sum(above * below for above, below in self._shapes[:-1]), None)
        rates = np.full_like(self.weights, _ADAM_RATE * pace.rate)
        rates[self._scales] = _SCALE_RATE * pace.rate
        self._rates, self._squares = rates[self._by_adam], np.zeros_like(rates[self._by_adam])
        # Masks are slices of one long draw, since drawing each afresh would cost as much as the step.
        kept = generator.random(4 * pace.batch * max(sizes)) >= pace.dropout
        self._masks = (kept / (1 - pace.dropout)).astype(np.float32) if pace.dropout else None

    def layers(self, weights: np.ndarray) -> Layers:
        """Each layer's matrix and bias, with the scales folded into the first."""
        (matrix, bias), *others = self._views(weights)
        return [(matrix * weights[self._scales][self._sources, None], bias), *others]

    def step(self, X: np.ndarray, target: np.ndarray, row_weights: np.ndarray) -> None:
        self.find_gradient(X, target, row_weights)
        self._steps += 1
        self._mean += (1 - _MOMENTUM) * (self._gradient - self._mean)
        for (matrix, _), (gradient, _), (mean, _) in zip(
            self._layers[:-1], self._gradients, self._means, strict=False
        ):
            size = self._pace.rate * max(1, matrix.shape[1] / matrix.shape[0]) ** 0.5
            matrix *= 1 - self._pace.decay
            matrix -= size * orthogonal(_MOMENTUM * mean + (1 - _MOMENTUM) * gradient)
        self._squares += (1 - _SQUARES_MOMENTUM) * (
            np.square(self._gradient[self._by_adam]) + 1e-16 - self._squares
        )
        warmed = (1 - _SQUARES_MOMENTUM**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        self.weights[self._by_adam] -= (
            warmed * self._rates * self._mean[self._by_adam] / np.sqrt(self._squares)
        )

    def find_gradient(self, X: np.ndarray, target: np.ndarray, row_weights: np.ndarray) -> np.ndarray:
        """Of the log loss of slightly smoothed class codes, or of half the squared error of numbers."""
        layers, inputs, slopes = self.layers(self.weights), [X], []
        for matrix, bias in layers[:-1]:
            values = inputs[-1] @ matrix + bias
            opened = gate(values)
            values *= opened
            slopes.append(opened + _SHARPNESS * values * (1 - opened))
            if self._masks is not None:
                start = self._generator.integers(len(self._masks) - values.size)
                mask = self._masks[start : start + values.size].reshape(values.shape)
                values *= mask
                slopes[-1] *= mask
            inputs.append(values)
        error = inputs[-1] @ layers[-1][0] + layers[-1][1]
        if target.dtype.kind == "f":
            error -= target[:, None]
        else:
            np.exp(np.maximum(error - error.max(axis=1, keepdims=True), -20), out=error)
            error /= error.sum(axis=1, keepdims=True)
            error[np.arange(len(X)), target] -= 1 - _SMOOTHING
            error -= _SMOOTHING / error.shape[1]
        error *= row_weights[:, None] / len(X)
        for depth in reversed(range(len(inputs))):
            np.matmul(inputs[depth].T, error, out=self._gradients[depth][0])
            error.sum(axis=0, out=self._gradients[depth][1])
            if depth:
                error = error @ layers[depth][0].T
                error *= slopes[depth - 1]
        first = self._gradients[0][0]
        self._gradient[self._scales] = np.bincount(
            self._sources, np.einsum("ij,ij->i", first, self._layers[0][0])
        )
        first *= self.weights[self._scales][self._sources, None]
        return self._gradient

    def keep_normal(self) -> None:
        np.copysign(np.maximum(np.abs(self.weights), _SMALLEST_WEIGHT), self.weights, out=self.weights)
        self._mean[np.abs(self._mean) < 1e-15] = 0

    def _views(self, weights: np.ndarray) -> Layers:
        parts, depth = np.split(weights, self._ends), len(self._shapes)
        return [(parts[at].reshape(shape), parts[depth + at]) for at, shape in enumerate(self._shapes)]
