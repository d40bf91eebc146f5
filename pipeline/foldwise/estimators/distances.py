"""Euclidean distances for the kernel methods: by one matrix product, in the precision of the rows."""

import numpy as np


def between(rows: np.ndarray, others: np.ndarray, rounding: float = 0) -> np.ndarray:
    """`rounding` is added to each squared distance."""
    squares = rows @ (-2 * others.T)
    squares += np.square(rows).sum(axis=1)[:, None] + rounding
    squares += np.square(others).sum(axis=1)
    return np.sqrt(np.maximum(squares, rounding, out=squares), out=squares)
