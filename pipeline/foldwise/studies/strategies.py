"""Ways to tune inside one trial's training rows, compared by a study."""

from collections.abc import Callable, Iterable

import numpy as np

from foldwise.config.settings import CrossValidation
from foldwise.data.splits import folds
from foldwise.data.splits.population import Population
from foldwise.data.splits.smaller import smaller_splits
from foldwise.data.splits.split import Split
from foldwise.evaluation.selection.curves import Curves
from foldwise.evaluation.selection.size_aware import choose_size_aware
from foldwise.evaluation.selection.smoothing import choose_smoothed
from foldwise.search import ordering

FOLDS = 5
REPEATS = 3

# strategy -> (how it splits, how it chooses)
_STRATEGIES = {
    "half_split": ("half", "best"),
    "kfold": ("folds", "best"),
    "repeated_kfold": ("repeats", "best"),
    "smoothed": ("folds", "smoothed"),
    "size_aware": ("folds", "size_aware"),
    "smoothed_half": ("half", "smoothed"),
    "size_aware_half": ("half", "size_aware"),
}


def splits_of(strategy: str, population: Population, seed: int) -> tuple[list[Split], list[Split]]:
    """The splits that a strategy tunes on, and the smaller ones that `size_aware` adds."""
    scheme, rule = _STRATEGIES[strategy]
    timed = population.times is not None
    if scheme == "half":
        cv = CrossValidation(kind="single", size=0.5, shuffle=not timed, stratify=population.groups is None)
    elif timed:
        cv = CrossValidation(kind="time", folds=FOLDS * (REPEATS if scheme == "repeats" else 1))
    else:
        cv = CrossValidation(folds=FOLDS, repeats=REPEATS if scheme == "repeats" else 1)
    splits = list(folds.make(population, cv, seed, f"the folds of strategy {strategy}"))
    return splits, smaller_splits(splits, population, seed, timed) if rule == "size_aware" else []


def distinct_splits(names: Iterable[str], population: Population, seed: int) -> list[Split]:
    """Every split that some strategies need, each once."""
    needed = (split for name in names for splits in splits_of(name, population, seed) for split in splits)
    return list({(split.train.tobytes(), split.validation.tobytes()): split for split in needed}.values())


def choose(
    strategy: str, population: Population, seed: int, measure: Callable[[list[Split]], Curves]
) -> int | None:
    """The position of the value that a strategy picks for all of `population`; None if every value failed."""
    splits, smaller = splits_of(strategy, population, seed)
    curves, rule = measure(splits), _STRATEGIES[strategy][1]
    means = curves.scores.mean(axis=0)
    if np.isnan(means).all():
        return None
    if rule == "best":
        return int(ordering.first_best(means))
    if rule == "smoothed":
        return choose_smoothed(curves).index
    return choose_size_aware(curves, measure(smaller), population.size).index
