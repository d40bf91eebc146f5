"""Preprocessing, fitted once per split and shared by the candidates that agree on it."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.config.plan import Candidate
from foldwise.data.dataset import Dataset
from foldwise.data.raw import Raw
from foldwise.data.splits.split import Split
from foldwise.estimators.outputs import Shape
from foldwise.search import building


@dataclass(frozen=True, eq=False)
class Prepared:
    """One split after preprocessing."""

    X: Any
    y: np.ndarray
    validation: Any
    shape: Shape
    preprocessor: Any = None
    seconds: float = 0.0
    # For an estimator object: the training and validation rows as the user gave them.
    raw: tuple[Raw, Raw] | None = None
    weights: np.ndarray | None = None


def shape_of(dataset: Dataset) -> Shape:
    top = int(dataset.y.sum(axis=1).max()) if dataset.task == "multilabel" else 0
    return Shape(dataset.task, len(dataset.labels), top)


class Preparer:
    """Keeps the latest prepared split, and earlier ones while they hold at most `spare` numbers."""

    def __init__(self, dataset: Dataset, seed: int, spare: int = 0) -> None:
        self.dataset, self.seed, self._spare = dataset, seed, spare
        self._shape = shape_of(dataset)
        self._kept: dict[tuple[Split, Any], Prepared] = {}

    def prepared(self, split: Split, candidate: Candidate) -> Prepared:
        key = (split, candidate.preprocessing)
        if key not in self._kept:
            while sum(_size(data.X) for data in self._kept.values()) > self._spare:
                self._kept.popitem()
            started = time.perf_counter()
            dataset = self.dataset.with_log_target() if candidate.logs_target else self.dataset
            preprocessor, X = building.preprocess(candidate, dataset, split.train, self.seed)
            validation = preprocessor.transform(dataset.features, split.validation)
            y, seconds = np.asarray(dataset.y[split.train]), time.perf_counter() - started
            weights = None if dataset.weights is None else np.asarray(dataset.weights[split.train])
            given = dataset.features.raw if candidate.object else None
            raw = (given.take(split.train), given.take(split.validation)) if given else None
            self._kept[key] = Prepared(X, y, validation, self._shape, preprocessor, seconds, raw, weights)
        return self._kept[key]


def _size(X: Any) -> float:
    """Inputs of unknown size are never kept."""
    return max(size, 1) if isinstance(size := getattr(X, "size", None), int) else math.inf
