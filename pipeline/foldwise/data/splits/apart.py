"""Keeps the copies of a row on one side of a split."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from foldwise.data.splits.population import Population
from foldwise.data.splits.split import Split
from foldwise.errors import InputError

Size = int | float | None


def splits(
    population: Population, size: Size, in_order: bool, make: Callable[[Population, Size], Iterable[Split]]
) -> Iterator[Split]:
    """`make` splits the distinct rows, and their copies follow. Groups and an order come first, though."""
    if population.copies is None or population.groups is not None or in_order:
        return (purged(split, population) for split in make(population, size))
    _, first, original = np.unique(population.copies, return_index=True, return_inverse=True)
    if isinstance(size, int):
        size = max(1, round(size * len(first) / population.size))
    return (
        Split(*(np.flatnonzero(np.isin(original, side)) for side in (split.train, split.validation)))
        for split in make(replace(population.take(first), copies=None), size)
    )


def purged(split: Split, population: Population) -> Split:
    """Leaves the copies of the scored rows out of training."""
    if (copies := population.copies) is None:
        return split
    train = split.train[~np.isin(copies[split.train], copies[split.validation])]
    if not len(train):
        raise InputError(
            "Every training row is a copy of a row that is to be scored. "
            "Score on other rows, or set data.copies=independent."
        )
    return Split(train, split.validation)
