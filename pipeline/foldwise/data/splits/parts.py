"""Two-way splits: random, or with the last rows held out."""

import numpy as np
from scipy import sparse
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

from foldwise.data.splits.population import Population, count_of
from foldwise.data.splits.split import Split
from foldwise.errors import InputError


def shuffled(population: Population, size: int | float, count: int, seed: int, key: str) -> list[Split]:
    """Random splits. `key` is the config key that set `size`, for error messages."""
    if population.groups is None:
        return _drawn(
            population.size, population.classes, _check_size(key, size, population.size, "rows"), count, seed
        )
    names, group_of = np.unique(population.groups, return_inverse=True)
    classes = None if population.classes is None else _class_of_groups(group_of, population.classes)
    return [
        Split(*(np.flatnonzero(np.isin(group_of, side)) for side in (split.train, split.validation)))
        for split in _drawn(len(names), classes, _check_size(key, size, len(names), "groups"), count, seed)
    ]


def _drawn(total: int, classes: np.ndarray | None, aside: int, count: int, seed: int) -> list[Split]:
    units, options = np.arange(total), {"n_splits": count, "test_size": aside, "random_state": seed}
    if classes is not None:
        # scikit-learn cannot stratify a class of one row, so such rows always train.
        single = np.bincount(classes)[classes] == 1
        common, n_classes = units[~single], len(np.unique(classes[~single]))
        if n_classes and min(aside, len(common) - aside) >= n_classes:
            pairs = StratifiedShuffleSplit(**options).split(common, classes[common])
            return [Split(np.concatenate([common[a], units[single]]), common[b]) for a, b in pairs]
    return [Split(*pair) for pair in ShuffleSplit(**options).split(units)]


def _class_of_groups(group_of: np.ndarray, classes: np.ndarray) -> np.ndarray | None:
    """The class that each group holds the largest share of, so that one rare row marks its group."""
    shares = sparse.coo_array((1 / np.bincount(classes)[classes], (group_of, classes))).tocsr()
    found = np.ravel(shares.argmax(axis=1))
    return found if found.min() < found.max() else None


def last(population: Population, size: int | float, key: str) -> Split:
    """Holds out the latest rows, keeping equal times together; without times, the last groups or rows."""
    if population.times is None and population.groups is not None:
        _, first_row, codes = np.unique(population.groups, return_index=True, return_inverse=True)
        cut = np.sort(first_row)[-_check_size(key, size, len(first_row), "groups")]
        late = first_row[codes] >= cut
    else:
        times = np.arange(population.size) if population.times is None else population.times
        late = times >= np.sort(times)[-_check_size(key, size, population.size, "rows")]
        if late.all():
            raise InputError(
                f"{key}={size} leaves no earlier rows to train on: too many rows share one time."
            )
    return Split(np.flatnonzero(~late), np.flatnonzero(late))


def with_gap(split: Split, population: Population, gap: int) -> Split:
    """Leaves out of training the last `gap` distinct times before the validation rows."""
    if not gap:
        return split
    times = np.arange(population.size) if population.times is None else population.times
    trained = times[split.train]
    earlier = np.unique(trained[trained < times[split.validation].min()])
    if len(earlier) <= gap:
        raise InputError(
            f"cv.gap={gap} leaves nothing to train on: only {len(earlier):,} distinct times come before "
            "some of the scored rows. Use a smaller gap, or fewer folds."
        )
    return Split(split.train[~np.isin(trained, earlier[-gap:])], split.validation)


def _check_size(key: str, size: int | float, total: int, unit: str) -> int:
    count = count_of(size, total)
    if count >= total:
        raise InputError(
            f"{key}={size} sets aside {count:,} of {total:,} {unit}, which leaves none to train on."
        )
    return count
