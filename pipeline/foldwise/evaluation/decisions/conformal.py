"""Conformal prediction intervals from validation residuals, scaled by their usual size at each prediction."""

from dataclasses import replace

import numpy as np

from foldwise.estimators.decision import Margins
from foldwise.search.metrics import Truth

_ROWS_PER_BIN, _MOST_BINS = 100, 12
# A side's scale is at least this share of the bin's mean error, and of the overall one.
_SHARE_OF_BIN, _SHARE_OF_ALL = 0.15, 0.001


def fit(
    truth: Truth, prediction: np.ndarray, parts: np.ndarray, n_rows: int, coverage: float, in_logs: bool
) -> Margins:
    """`parts` divides the predictions, of `n_rows` distinct rows, so that none is scaled by its own error."""
    y, centre = (np.log(truth.y), np.log(prediction)) if in_logs else (truth.y, prediction)
    residuals, weights = y - centre, np.ones(len(y)) if truth.weights is None else truth.weights
    bins = int(np.clip(n_rows // _ROWS_PER_BIN, 1, _MOST_BINS))
    ratios = np.empty(len(y))
    for part in np.unique(parts):
        own = parts == part
        others = ~own if weights[~own].any() else np.ones(len(y), dtype=bool)
        below, above = _scale(centre[others], residuals[others], weights[others], bins).at(centre[own])
        ratios[own] = np.maximum(residuals[own] / above, -residuals[own] / below)
    level = min(1, coverage * (n_rows + 1) / n_rows)
    factor = np.quantile(ratios, level, weights=weights, method="inverted_cdf")
    scale = _scale(centre, residuals, weights, bins)
    lowest = 0 if truth.y.min() >= 0 else -np.inf
    return replace(
        scale, below=factor * scale.below, above=factor * scale.above, in_logs=in_logs, lowest=lowest
    )


def _scale(centre: np.ndarray, residuals: np.ndarray, weights: np.ndarray, bins: int) -> Margins:
    """The mean shortfall and excess, in bins of the predictions with about equal numbers of rows."""
    centre, residuals, weights = (values[weights > 0] for values in (centre, residuals, weights))
    edges = np.quantile(centre, np.linspace(0, 1, bins + 1)[1:-1])
    _, bin_of = np.unique(np.searchsorted(edges, centre), return_inverse=True)

    def means(values: np.ndarray) -> np.ndarray:
        return np.bincount(bin_of, weights * values) / np.bincount(bin_of, weights)

    size = means(np.abs(residuals))
    floor = np.maximum(_SHARE_OF_BIN * size, _SHARE_OF_ALL * size.mean() or 1e-100)
    below, above = (np.maximum(means(np.maximum(sign * residuals, 0)), floor) for sign in (-1, 1))
    return Margins(means(centre), below, above)
