"""What counts as one independent observation: a row with its copies, a group, or a block of time."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.dataset import Dataset

# With fewer units than this there is no test and no corrected score.
FEWEST = 5
_GROUPS, _BLOCKS = "groups", "blocks of time"


@dataclass(frozen=True, eq=False)
class Units:
    # For each prediction. A row's repeats share a code.
    codes: np.ndarray
    name: str

    @property
    def count(self) -> int:
        return len(np.unique(self.codes))

    @property
    def are_groups(self) -> bool:
        return self.name == _GROUPS

    @property
    def are_blocks(self) -> bool:
        return self.name == _BLOCKS

    @classmethod
    def of(cls, dataset: Dataset, rows: np.ndarray | None = None, in_order: bool = False) -> "Units":
        """The units of some `rows`. `in_order` says that, without a time column, the rows' order is time."""
        rows = np.arange(len(dataset)) if rows is None else rows
        if dataset.times is not None or in_order:
            return cls.in_time((dataset.rows if dataset.times is None else dataset.times)[rows])
        if dataset.together is None:
            return cls(rows, "rows")
        return cls(dataset.together[rows], "distinct rows" if dataset.groups is None else _GROUPS)

    @classmethod
    def in_time(cls, times: np.ndarray) -> "Units":
        """Errors that are close in time are correlated, so about √n neighbouring times form one block."""
        distinct, rank = np.unique(times, return_inverse=True)
        count = min(len(distinct), max(FEWEST, round(len(distinct) ** 0.5)))
        return cls(rank * count // len(distinct), _BLOCKS)
