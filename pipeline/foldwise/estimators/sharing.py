"""Fits that several preprocessors need, such as those of one split's text, made once in a process."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from foldwise.data.dataset import Dataset
from foldwise.store.keys import digest

Fitted = TypeVar("Fitted")

_MOST_BYTES, _MOST_FITS = 200_000_000, 60
_kept: dict[str, tuple[Any, np.ndarray]] = {}


def key_of(dataset: Dataset, rows: np.ndarray, *inputs: Any) -> str:
    """A hash of `inputs`, and of all else that a supervised fit sees of these rows."""
    parts = (dataset.y, dataset.together, dataset.times, dataset.weights)
    return digest(
        dataset.task, len(dataset.labels), [one if one is None else one[rows] for one in parts], inputs
    )


def once(key: str, fit: Callable[[], tuple[Fitted, np.ndarray]]) -> tuple[Fitted, np.ndarray]:
    """`fit` gives an object with `nbytes`, and the columns of the training rows. Neither may be changed."""
    found = _kept[key] = _kept.pop(key) if key in _kept else fit()
    while len(_kept) > 1 and (len(_kept) > _MOST_FITS or _size() > _MOST_BYTES):
        del _kept[next(iter(_kept))]
    return found


def _size() -> int:
    return sum(fitted.nbytes + columns.nbytes for fitted, columns in list(_kept.values()))
