"""Paired t tests on the scores of shared splits, with Nadeau and Bengio's correction for their overlap."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from foldwise.search.ordering import TIE

LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Comparisons:
    """A positive difference or t means that the winner did better."""

    difference: np.ndarray
    low: np.ndarray
    high: np.ndarray
    t: np.ndarray
    p_one_sided: np.ndarray


def corrected_error(scores: np.ndarray, validation_per_train: float) -> np.ndarray:
    """The standard error of the mean over the last axis, which holds two or more splits."""
    return np.sqrt((1 / scores.shape[-1] + validation_per_train) * scores.var(axis=-1, ddof=1))


def half_width(error: np.ndarray, count: int) -> np.ndarray:
    """Half of a 95% t interval for a mean of `count` values."""
    return stats.t.ppf(1 - LEVEL / 2, count - 1) * error


def compare(winner: np.ndarray, others: np.ndarray, validation_per_train: float) -> Comparisons:
    """Takes scores where higher is better: `winner` by split, and `others` by (candidate, split)."""
    differences = winner - others
    differences[np.abs(differences) < TIE] = 0
    mean, error = differences.mean(axis=1), corrected_error(differences, validation_per_train)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(mean == 0, 0.0, mean / error)
    p = stats.t.sf(t, len(winner) - 1)
    margin = half_width(error, len(winner))
    return Comparisons(mean, mean - margin, mean + margin, t, p)
