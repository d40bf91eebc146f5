"""Weights for a geometric blend of class probabilities. For log loss it beats their average, since it is not
held back by a member that ranks the classes well but is too timid."""

import numpy as np
from scipy import optimize

from foldwise.estimators.ensemble import logs_of

# A ridge penalty on the weights, against the loss summed over rows.
_PENALTY = 5.0
# A member with a smaller share is not worth its refit.
_LEAST_SHARE = 0.04


def geometric_weights(probabilities: np.ndarray, y: np.ndarray, row_weights: np.ndarray | None) -> np.ndarray:
    """`probabilities` is (member, row, class). No weight is negative, and their sum sets the sharpness."""
    logs = np.ascontiguousarray(logs_of(probabilities).transpose(0, 2, 1), dtype=np.float32)
    shares = np.ones(len(y)) if row_weights is None or not row_weights.any() else row_weights
    shares = shares / shares.sum()
    weights = _minimum(logs, y, shares, np.full(len(logs), 1 / len(logs)))
    kept = (weights > _LEAST_SHARE * weights.sum()) | (np.arange(len(logs)) == weights.argmax())
    if not kept.all():
        weights[kept], weights[~kept] = _minimum(logs[kept], y, shares, weights[kept]), 0
    weights[weights.argmax()] = max(weights.max(), 0.01)  # on noise, every weight can reach 0
    return weights


def _minimum(logs: np.ndarray, y: np.ndarray, shares: np.ndarray, start: np.ndarray) -> np.ndarray:
    of_truth, flat = logs[:, y, np.arange(len(y))] @ shares, logs.reshape(len(logs), -1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixed = (weights.astype(np.float32) @ flat).reshape(logs.shape[1:])
        top = mixed.max(axis=0)
        np.exp(np.maximum(mixed - top, -40), out=mixed)
        total = mixed.sum(axis=0)
        value = (np.log(total) + top) @ shares - weights @ of_truth + _PENALTY / len(y) * weights @ weights
        mixed *= (shares / total).astype(np.float32)
        return value, flat @ mixed.ravel() - of_truth + 2 * _PENALTY / len(y) * weights

    options = {"maxfun": 40, "gtol": 1e-4, "ftol": 1e-6}
    return optimize.minimize(loss, start, jac=True, bounds=[(0, 5)] * len(start), options=options).x
