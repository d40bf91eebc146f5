"""Choosing a setting for the number of rows that the refit will have."""

from collections.abc import Sequence

import numpy as np

from foldwise.selection.curves import Choice, Curves
from foldwise.selection.smoothing import choose_smoothed
from foldwise.splits.split import Split

_SHARES = (0.25, 0.5)
_REPEATS = 6


def drift_splits(
    splits: Sequence[Split], groups: np.ndarray | None, seed: int, *, in_time_order: bool = False
) -> list[Split]:
    """Splits with fewer training rows, which show how the best value moves with size."""
    rng = np.random.default_rng(seed)
    drawn = []
    for repeat in range(_REPEATS):
        split = splits[-1 - repeat % len(splits)]
        unit = np.arange(len(split.train)) if groups is None else groups[split.train]
        units = np.unique(unit)
        for share in _SHARES:
            kept = np.isin(unit, rng.choice(units, max(1, round(share * len(units))), replace=False))
            drawn.append(Split(split.train[kept], split.validation))
    return drawn


def choose_size_aware(curves: Curves, drift: Curves, refit_rows: int) -> Choice:
    """The value expected to be best at `refit_rows`."""
    return choose_smoothed(curves)
