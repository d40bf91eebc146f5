"""Refuses a splitter with too many splits before they are listed."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from foldwise.config import limits

_REMEDY = "Use another splitter, or fewer folds or repeats."
# The row numbers in all splits together, which are held in memory.
_MOST_POSITIONS = 200_000_000


def check(splitter: Any, X: Any, y: Any = None, groups: Any = None) -> None:
    count = 0
    with suppress(AttributeError, TypeError, ValueError):  # it cannot say, and `at_most` will count
        count = splitter.get_n_splits(X, y, groups)
    limits.check("splits", count, limits.SPLITS, _REMEDY)


def at_most(splits: Iterable[Any]) -> Iterator[Any]:
    positions = 0
    for count, (train, validation) in enumerate(splits, 1):
        positions += len(train) + len(validation)
        limits.check("or more splits", count, limits.SPLITS, _REMEDY)
        limits.check("or more rows in all splits", positions, _MOST_POSITIONS, _REMEDY)
        yield train, validation
