"""Splits with fewer training rows, for `selection=size_aware` to see how the best value moves with size."""

from collections.abc import Sequence

import numpy as np

from foldwise.data.splits.population import Population
from foldwise.data.splits.split import Split

# The fractions of the training rows to use, and the number of splits at each fraction.
SHARES = (0.4, 0.6, 0.8)
_REPEATS = 5
_ENOUGH_VALIDATION_ROWS = 2_000


def smaller_splits(
    splits: list[Split], population: Population, seed: int, in_time_order: bool
) -> list[Split]:
    times = population.times
    if in_time_order and times is not None:
        splits = [Split(s.train[np.argsort(times[s.train], kind="stable")], s.validation) for s in splits]
    groups = None if in_time_order else population.together
    return drift_splits(splits, groups, seed, in_time_order=in_time_order)


def drift_splits(
    splits: Sequence[Split], groups: np.ndarray | None, seed: int, *, in_time_order: bool = False
) -> list[Split]:
    """Splits with fewer training rows, `_REPEATS` for each of `SHARES` in turn."""
    # A separate random stream, since the given splits were shuffled with the seed itself.
    rng = np.random.default_rng([seed, 1])
    given = [splits[at] for at in np.linspace(0, len(splits) - 1, _REPEATS).round().astype(int)]
    if in_time_order:
        return [_thinned(split, share, groups, rng) for share in SHARES for split in given]

    rows = np.unique(np.concatenate([part for split in given for part in (split.train, split.validation)]))
    n_train = np.mean([len(split.train) for split in given])
    n_validation = max(_ENOUGH_VALIDATION_ROWS, *(len(split.validation) for split in given))
    drawn = []
    for share in SHARES:
        place = _shuffled_places(rows, groups, rng)
        n_places = place.max() + 1
        # Rotating one shuffled order uses all rows about equally often, unlike independent draws.
        for repeat in range(_REPEATS):
            turned = (place + repeat * n_places // _REPEATS) % n_places
            cut = min(_places_holding(turned, share * n_train), n_places - 1)
            end = cut + _places_holding(turned[turned >= cut] - cut, n_validation)
            drawn.append(Split(rows[turned < cut], rows[(turned >= cut) & (turned < end)]))
    return drawn


def _shuffled_places(rows: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Each row's position in a random order. The rows of a group share one position."""
    units, unit_of = np.unique(rows if groups is None else groups[rows], return_inverse=True)
    return rng.permutation(len(units))[unit_of]


def _places_holding(place: np.ndarray, n_rows: float) -> int:
    """The number of leading positions (at least one) whose row count is closest to `n_rows`."""
    return int(np.abs(np.bincount(place).cumsum() - n_rows).argmin()) + 1


def _thinned(split: Split, share: float, groups: np.ndarray | None, rng: np.random.Generator) -> Split:
    # Drop training rows but keep the train/validation boundary: only the caller knows which times are equal.
    place = _shuffled_places(split.train, groups, rng)
    return Split(split.train[place < _places_holding(place, share * len(place))], split.validation)
