"""The error of a mean over splits, with Nadeau and Bengio's correction for their overlap."""

import numpy as np
from scipy import stats

LEVEL = 0.05


def corrected_error(scores: np.ndarray, validation_per_train: float) -> np.ndarray:
    """The standard error of the mean over the last axis, which holds two or more splits."""
    return np.sqrt((1 / scores.shape[-1] + validation_per_train) * scores.var(axis=-1, ddof=1))


def half_width(error: np.ndarray, count: int) -> np.ndarray:
    """Half of a 95% t interval for a mean of `count` values."""
    return stats.t.ppf(1 - LEVEL / 2, count - 1) * error
