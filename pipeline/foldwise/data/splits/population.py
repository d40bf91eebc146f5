"""The facts about rows that splitting may use."""

import math
from dataclasses import dataclass

import numpy as np

from foldwise.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Population:
    size: int
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> "Population":
        classes = dataset.y if dataset.task == "classification" else None
        return cls(len(dataset), classes, dataset.groups, dataset.times)

    def take(self, rows: np.ndarray) -> "Population":
        parts = (None if part is None else part[rows] for part in (self.classes, self.groups, self.times))
        return Population(len(rows), *parts)


def count_of(size: int | float, total: int) -> int:
    """`size` as a row count. A fraction of `total` is rounded up, as in scikit-learn."""
    return size if isinstance(size, int) else math.ceil(size * total)
