"""A bounded sample of the development rows, with every column as numbers."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.dataset import Dataset, is_category
from foldwise.data.reading import ReadOptions, read_frame
from foldwise.errors import InputError

_MOST_UNUSED = 40
_MOST_CLASSES = 20
_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1_000_000, 2_000, 30_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Categories are codes, dates are days, and NaN is missing."""

    dataset: Dataset
    # Positions in `dataset`, ascending.
    rows: np.ndarray
    # The columns that models get. The others may still say who or when a row is.
    features: tuple[str, ...]
    # Numbers to take as missing.
    codes: tuple[float, ...] = ()

    @classmethod
    def of(cls, dataset: Dataset, features: tuple[str, ...]) -> "Sample":
        count = int(np.clip(_CELLS // max(1, len(dataset.features.columns)), _FEWEST_ROWS, _MOST_ROWS))
        return cls(dataset, drawn(len(dataset), count), features)

    def __len__(self) -> int:
        return len(self.rows)

    def at(self, rows: np.ndarray) -> "Sample":
        """Other rows of the same data set."""
        return replace(self, rows=np.sort(rows))

    def at_most(self, count: int) -> "Sample":
        return self if count >= len(self) else self.at(self.rows[drawn(len(self), count)])

    @cached_property
    def _typed(self) -> dict[str, Any]:
        columns = {name: column[self.rows] for name, column in self.dataset.features.columns.items()}
        unused, options = (
            self.dataset.unused,
            ReadOptions(**self.dataset.reading["options"] | {"categories": ()}),
        )
        for name in unused.columns[:_MOST_UNUSED]:
            with suppress(InputError):  # a column that cannot be read is often dropped for that reason
                text = unused[[name]].iloc[self.dataset.rows[self.rows]].reset_index(drop=True)
                for _, read in read_frame(text, options, []).frame.items():
                    columns[name] = (
                        read.to_numpy() if read.dtype.kind in "fM" else pd.Categorical(read.astype("str"))
                    )
        return columns

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: self._numbers(column) for name, column in self._typed.items()}

    def _numbers(self, column: Any) -> np.ndarray:
        if is_category(column):
            return np.where(column.codes < 0, np.nan, column.codes)
        if column.dtype.kind == "M":
            return (column - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
        return np.where(np.isin(column, self.codes), np.nan, column) if self.codes else column

    def kind(self, name: str) -> str:
        column = self._typed[name]
        return "category" if is_category(column) else "date" if column.dtype.kind == "M" else "number"

    def levels(self, name: str) -> pd.Index:
        return self._typed[name].categories

    def everywhere(self, name: str) -> np.ndarray:
        """A code for the column's value in every row of the data set, and -1 where it is missing."""
        column = self.dataset.features.columns.get(name)
        return pd.factorize(self.dataset.unused[name].iloc[self.dataset.rows] if column is None else column)[
            0
        ]

    @property
    def classifies(self) -> bool:
        return self.dataset.task == "classification"

    @cached_property
    def y(self) -> np.ndarray:
        """Numbers, or class codes from 0 with the rarest of very many classes taken as one."""
        y = self.dataset.y[self.rows]
        if not self.classifies:
            return y
        rank = np.argsort(np.argsort(-np.bincount(y), kind="stable"))
        return np.minimum(rank[y], _MOST_CLASSES)

    @cached_property
    def targets(self) -> np.ndarray:
        """A column per class, or the one of a regression. Its extremes are clipped, or they would decide."""
        if self.classifies:
            return np.eye(self.y.max() + 1)[self.y]
        low, high = np.quantile(self.y, [0.005, 0.995])
        return (np.clip(self.y, low, high) if low < high else self.y)[:, None]

    @property
    def units(self) -> np.ndarray:
        """What the experiment's own splits keep together."""
        return self.rows if self.dataset.groups is None else self.dataset.groups[self.rows]

    @property
    def times(self) -> np.ndarray | None:
        return None if self.dataset.times is None else self.dataset.times[self.rows]


def drawn(total: int, count: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(total, min(total, count), replace=False))
