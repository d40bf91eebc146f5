"""The sample, and its division into development and holdout rows."""

import numpy as np

from foldwise.config.settings import Settings
from foldwise.data.dataset import Dataset
from foldwise.data.splits import apart, parts
from foldwise.data.splits.population import Population, count_of
from foldwise.data.splits.split import Split
from foldwise.errors import InputError


def sample_rows(dataset: Dataset, settings: Settings) -> np.ndarray:
    """Sampled row positions, in file order. Larger samples contain smaller ones; a holdout file is whole."""
    rows, size = np.arange(len(dataset)), settings.sample.size
    if size is None:
        return rows
    in_file = dataset.marked if settings.holdout.kind == "file" else None
    available = len(dataset) if in_file is None else int((~in_file).sum())
    count = count_of(size, available)
    if count > available:
        raise InputError(f"sample.size={size} is more than the {available:,} rows that the data set has.")
    drawn = np.random.default_rng(settings.seed).permutation(available)[:count]
    return np.concatenate([np.sort(drawn), rows[available:]])


def set_aside(
    dataset: Dataset, sample: np.ndarray, settings: Settings, held_columns: tuple[str, ...]
) -> tuple[Dataset, Dataset]:
    """Development rows, and holdout rows with only the features `held_columns`.

    Labels seen only in the holdout are numbered last, and only there.
    """
    held, population = np.zeros(len(sample), dtype=bool), Population.of(dataset).take(sample)
    held[_holdout_rows(dataset, sample, population, settings)] = True
    if held.all():
        raise InputError("The holdout takes every row, which leaves none to train on.")
    if settings.holdout.kind != "none" and not held.any():
        raise InputError("No holdout row is in the sample with a target. For no holdout, set holdout=none.")
    split = Split(np.flatnonzero(~held), np.flatnonzero(held))
    if settings.holdout.kind not in ("random", "none"):
        split = parts.with_gap(split, population, settings.cv.gap)
    split = apart.purged(split, population)
    development = dataset.take(sample[split.train])
    holdout = dataset.with_features(held_columns).take(sample[split.validation])
    if not dataset.labels:
        return development, holdout
    seen = development.label_counts() > 0
    known, new = np.flatnonzero(seen), np.flatnonzero(~seen & (holdout.label_counts() > 0))
    return development.with_labels(known), holdout.with_labels(np.concatenate([known, new]))


def _holdout_rows(
    dataset: Dataset, sample: np.ndarray, population: Population, settings: Settings
) -> np.ndarray:
    holdout = settings.holdout
    if holdout.kind == "random":
        (split,) = apart.splits(
            population.stratified(holdout.stratify),
            holdout.size,
            False,
            lambda rows, size: parts.shuffled(rows, size or holdout.size, 1, settings.seed, "holdout.size"),
        )
        return split.validation
    if holdout.kind == "last":
        return parts.last(population, holdout.size, "holdout.size").validation
    return np.array([], dtype=int) if dataset.marked is None else np.flatnonzero(dataset.marked[sample])
