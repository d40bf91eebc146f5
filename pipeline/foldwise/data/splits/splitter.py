"""Splits from a scikit-learn splitter, or from a list of (training rows, validation rows)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.settings import CrossValidation
from foldwise.data.dataset import Dataset
from foldwise.data.labels import label_values
from foldwise.data.splits import counting
from foldwise.data.splits.population import Population
from foldwise.data.splits.split import Split
from foldwise.errors import InputError
from foldwise.store import files


def splits(population: Population, cv: CrossValidation, seed: int) -> list[Split]:
    if cv.splitter is None:
        raise InputError("cv=splitter is for Python, as in foldwise.run(..., cv=KFold(10)).")
    assert population.dataset
    dataset = population.dataset
    dataset = dataset if population.positions is None else dataset.take(population.positions)
    given = files.read_pickle(cv.splitter.file)
    try:
        pairs = _within(given, dataset) if isinstance(given, list) else _made_by(given, dataset, seed)
        found = [Split(*(np.arange(len(dataset))[part] for part in pair)) for pair in pairs]
    except InputError:
        raise
    except (ValueError, TypeError, IndexError) as error:
        advice = (
            " Name the column in data.group." if "groups" in str(error) and dataset.groups is None else ""
        )
        raise InputError(f"cv: {error}{advice}") from None
    if not found or not all(len(split.train) and len(split.validation) for split in found):
        raise InputError(
            "cv gives no split, or one with no rows on a side. If it lists rows, try holdout=none."
        )
    return found


def _within(pairs: list[Any], dataset: Dataset) -> Iterable[Any]:
    """Listed rows are positions in the whole table. Those of the holdout are left out."""
    index = pd.Index(dataset.rows)
    return ([at[at >= 0] for at in map(index.get_indexer, pair)] for pair in pairs)


def _made_by(splitter: Any, dataset: Dataset, seed: int) -> Iterable[Any]:
    if getattr(splitter, "random_state", 0) is None:  # every stage must get the same splits
        splitter.random_state = seed
    features = dataset.features
    X = features.raw.X if features.raw else pd.DataFrame(features.columns, index=range(len(dataset)))
    is_classes = dataset.task == "classification"
    y = label_values(dataset.labels, dataset.reading)[dataset.y] if is_classes else dataset.y
    counting.check(splitter, X, y, dataset.groups)
    return counting.at_most(
        splitter.split(X, y) if dataset.groups is None else splitter.split(X, y, dataset.groups)
    )
