"""Cross-validation schemes. The splits are scikit-learn's; docs/trust.md gives each call."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn import model_selection

from foldwise.config import limits
from foldwise.config.settings import CrossValidation
from foldwise.data.splits import apart, parts, splitter
from foldwise.data.splits.population import Population, count_of
from foldwise.data.splits.split import Split
from foldwise.errors import InputError

DEFAULT_VALIDATION_SHARE = 0.2


def count(population: Population, cv: CrossValidation) -> int:
    if cv.kind == "splitter":
        return len(splitter.splits(population, cv, 0))
    if cv.kind == "loo":
        return population.size if population.together is None else len(np.unique(population.together))
    return cv.repeats * (1 if cv.kind == "single" else cv.folds)


def make(population: Population, cv: CrossValidation, seed: int, key: str = "cv.folds") -> Iterator[Split]:
    """Yields the splits. `key` is the config key that set the number of folds, for error messages."""
    limits.check("splits", count(population, cv), limits.SPLITS, "Use fewer folds or repeats.")
    if cv.gap and cv.kind != "time" and (cv.kind != "single" or cv.shuffle):
        raise InputError("cv.gap needs splits in time order: set data.time, or cv=time for the file's order.")
    if cv.kind == "splitter":
        return iter(splitter.splits(population, cv, seed))
    random = cv.kind == "shuffle" or (cv.kind in ("kfold", "single") and cv.shuffle)
    if cv.repeats > 1 and not random:
        raise InputError("cv.repeats needs shuffled splits: these would be the same every time.")
    if cv.size is not None and cv.kind in ("kfold", "loo"):
        raise InputError(f"cv.size has no meaning for cv={cv.kind}: it goes with cv=single, shuffle or time.")
    return apart.splits(
        population.stratified(cv.stratify),
        cv.size,
        cv.kind == "time" or (cv.kind == "single" and not cv.shuffle),
        lambda rows, size: _of_kind(rows, cv.model_copy(update={"size": size}), seed, key),
    )


def _of_kind(population: Population, cv: CrossValidation, seed: int, key: str) -> Iterator[Split]:
    size = cv.size or DEFAULT_VALIDATION_SHARE
    if cv.kind == "kfold":
        return iter(_kfold(population, cv, seed, key))
    if cv.kind == "loo":
        return _leave_one_out(population)
    if cv.kind == "time":
        return (parts.with_gap(split, population, cv.gap) for split in _forward(population, cv, key))
    if cv.kind == "shuffle" or cv.shuffle:
        return iter(parts.shuffled(population, size, count(population, cv), seed, "cv.size"))
    return iter([parts.with_gap(parts.last(population, size, "cv.size"), population, cv.gap)])


def _kfold(population: Population, cv: CrossValidation, seed: int, key: str) -> list[Split]:
    classes, groups = population.classes, population.groups
    available, unit = (population.size, "rows") if groups is None else (len(np.unique(groups)), "groups")
    if cv.folds > available:
        raise InputError(f"{key}={cv.folds} is more than the {available:,} {unit} there are to split.")
    if classes is not None and cv.folds > np.bincount(classes).max():
        raise InputError(
            f"{key}={cv.folds} is more than the {np.bincount(classes).max()} rows of the largest class. "
            "Use fewer folds or cv=loo; if the target is a quantity, set data.task=regression."
        )
    if groups is None and cv.shuffle:
        repeated = (
            model_selection.RepeatedKFold if classes is None else model_selection.RepeatedStratifiedKFold
        )
        splitters = [repeated(n_splits=cv.folds, n_repeats=cv.repeats, random_state=seed)]
    else:
        kind = "KFold" if groups is None else "GroupKFold"
        scheme = getattr(model_selection, kind if classes is None else f"Stratified{kind}")
        seeds = [seed + repeat if cv.shuffle else None for repeat in range(cv.repeats)]
        splitters = [scheme(cv.folds, shuffle=cv.shuffle, random_state=each) for each in seeds]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # reported as `rare_class`
        rows = np.arange(population.size)
        splits = [Split(*pair) for each in splitters for pair in each.split(rows, classes, groups)]
    if not all(len(split.validation) for split in splits):
        raise InputError(f"{key}={cv.folds} leaves a fold with no rows among {available} {unit}: use fewer.")
    return splits


def _leave_one_out(population: Population) -> Iterator[Split]:
    units = np.arange(population.size) if population.groups is None else population.groups
    distinct = np.unique(units)
    if len(distinct) < 2:
        raise InputError("cv=loo needs at least two rows, or two groups.")
    limits.check("rows or groups to leave out", len(distinct), limits.LEFT_OUT, "Use cv=kfold.")
    for unit in distinct:
        yield Split(np.flatnonzero(units != unit), np.flatnonzero(units == unit))


def _forward(population: Population, cv: CrossValidation, key: str) -> Iterator[Split]:
    times = np.arange(population.size) if population.times is None else population.times
    distinct, rank = np.unique(times, return_inverse=True)
    if population.times is None and population.groups is not None:
        raise InputError(
            "cv=time with data.group needs data.time: file order alone would cut through groups."
        )
    size = cv.size and max(1, round(count_of(cv.size, population.size) * len(distinct) / population.size))
    if cv.folds * (size or 1) >= len(distinct):
        raise InputError(
            f"{key}={cv.folds}{f' with cv.size={cv.size}' if size else ''} needs more than the "
            f"{len(distinct):,} distinct times there are to split."
        )
    order = np.argsort(rank, kind="stable")
    for _, later in model_selection.TimeSeriesSplit(cv.folds, test_size=size).split(distinct):
        start, stop = np.searchsorted(rank[order], [later[0], later[-1] + 1])
        yield Split(np.sort(order[:start]), np.sort(order[start:stop]))
