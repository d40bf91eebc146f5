"""Validation scores along one ordered setting, and a choice among its values."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Curves:
    """`scores` has a row per split and a column per value; higher is better, and NaN is a failure."""

    values: np.ndarray
    scores: np.ndarray
    n_train: np.ndarray
    n_validation: np.ndarray


@dataclass(frozen=True)
class Choice:
    """The chosen index into `Curves.values`, and the reason to show the user."""

    index: int
    reason: str
