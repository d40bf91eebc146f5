"""The facts about rows that splitting may use."""

import math
from dataclasses import dataclass, replace

import numpy as np

from foldwise.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Population:
    size: int
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    copies: np.ndarray | None = None
    # For a user's own splitter, which may look at anything: the data set, and which of its rows these are.
    dataset: Dataset | None = None
    positions: np.ndarray | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> "Population":
        classes = dataset.y if dataset.task == "classification" else None
        return cls(len(dataset), classes, dataset.groups, dataset.times, dataset.copies, dataset)

    @property
    def together(self) -> np.ndarray | None:
        return self.copies if self.groups is None else self.groups

    def stratified(self, wanted: bool) -> "Population":
        return self if wanted else replace(self, classes=None)

    def take(self, rows: np.ndarray) -> "Population":
        classes, groups, times, copies = (
            None if part is None else part[rows]
            for part in (self.classes, self.groups, self.times, self.copies)
        )
        positions = rows if self.positions is None else self.positions[rows]
        return Population(len(rows), classes, groups, times, copies, self.dataset, positions)


def count_of(size: int | float, total: int) -> int:
    """`size` as a row count. A fraction of `total` is rounded up, as in scikit-learn."""
    return size if isinstance(size, int) else math.ceil(size * total)
