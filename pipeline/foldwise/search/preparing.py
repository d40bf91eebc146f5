"""Preprocessing, fitted once per split and shared by the candidates that agree on it."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from foldwise.config.plan import Candidate
from foldwise.data.dataset import Dataset
from foldwise.data.raw import Raw
from foldwise.data.splits.split import Split
from foldwise.estimators.outputs import Shape
from foldwise.search import building, trees

# With more validation rows than this, their matrix is not held beside that of the training rows.
_MOST_HELD_ROWS = 100_000
_ROWS_AT_ONCE = 10_000


class ValidationRows:
    """The validation rows after preprocessing. Unless `held`, they are transformed when they are needed."""

    def __init__(self, transform: Callable[[np.ndarray], Any], rows: np.ndarray, held: bool) -> None:
        self._transform, self._rows = transform, rows
        self._whole = transform(rows) if held else None
        self._held = held

    def whole(self) -> Any:
        if self._whole is None:
            self._whole = self._transform(self._rows)
        return self._whole

    def parts(self) -> Iterator[Any]:
        # Not by whether `whole` was called: a cell's last digits must not depend on the other candidates.
        if self._held:
            return iter([self._whole])
        starts = range(0, len(self._rows), _ROWS_AT_ONCE)
        return (self._transform(self._rows[start : start + _ROWS_AT_ONCE]) for start in starts)


@dataclass(frozen=True, eq=False)
class Prepared:
    """One split after preprocessing."""

    X: Any
    y: np.ndarray
    validation_rows: ValidationRows
    shape: Shape
    preprocessor: Any = None
    seconds: float = 0.0
    # For an estimator object: the training and validation rows as the user gave them.
    raw: tuple[Raw, Raw] | None = None
    weights: np.ndarray | None = None

    @property
    def validation(self) -> Any:
        return self.validation_rows.whole()

    @cached_property
    def X_for_trees(self) -> Any:
        return trees.as_float32(self.X)

    @cached_property
    def _by_leaf(self) -> tuple[np.ndarray, np.ndarray]:
        return trees.by_leaf(self.X, self.y)

    @cached_property
    def _sparse_by_leaf(self) -> tuple[Any, np.ndarray]:
        X, y = self._by_leaf
        return trees.sparse_if_mostly_zeros(X), y

    def training_for(self, candidate: Candidate) -> tuple[Any, np.ndarray]:
        if not (candidate.estimator.startswith("sklearn.tree.") and isinstance(self.X, np.ndarray)):
            return self.X, self.y
        is_large = len(self.y) >= trees.LEAST_ROWS_TO_ORDER
        if is_large and self.weights is None and trees.ignores_row_order(candidate):
            return self._sparse_by_leaf if trees.is_shallow(candidate) else self._by_leaf
        return self.X_for_trees, self.y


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
            held = bool(candidate.object) or len(split.validation) <= _MOST_HELD_ROWS
            validation = ValidationRows(
                partial(preprocessor.transform, dataset.features), split.validation, held
            )
            y, seconds = np.asarray(dataset.y[split.train]), time.perf_counter() - started
            weights = None if dataset.weights is None else np.asarray(dataset.weights[split.train])
            given = dataset.features.raw if candidate.object else None
            raw = (given.take(split.train), given.take(split.validation)) if given else None
            self._kept[key] = Prepared(X, y, validation, self._shape, preprocessor, seconds, raw, weights)
        return self._kept[key]


def _size(X: Any) -> float:
    """Inputs of unknown size are never kept."""
    return max(size, 1) if isinstance(size := getattr(X, "size", None), int) else math.inf
