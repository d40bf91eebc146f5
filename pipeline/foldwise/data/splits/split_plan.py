"""Every split that an experiment needs, and what each is for."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from foldwise.config.settings import CrossValidation, Settings
from foldwise.data.splits import folds
from foldwise.data.splits.population import Population
from foldwise.data.splits.smaller import smaller_splits
from foldwise.data.splits.split import Split


@dataclass(frozen=True)
class Round:
    """One run of model selection: its folds, the smaller splits for `size_aware`, and the refit's size."""

    folds: range
    drift: range
    refit_rows: int
    # In nested cross-validation, the split on which this round's choice is scored.
    outer: int | None = None


class SplitPlan:
    def __init__(self, population: Population, settings: Settings) -> None:
        self._size = population.size
        self._train_scores = settings.cv.train_scores
        # Training rows are not stored if they are simply all other rows: leave-one-out would need n² entries.
        self._splits: list[tuple[np.ndarray | None, np.ndarray]] = []
        everything = np.arange(population.size)
        self.main = self._round(population, everything, settings)
        self.in_sample = self._add([Split(everything, everything)])[0] if self._train_scores else None
        self.nested: list[Round] = []
        if settings.nested.folds:
            scheme = CrossValidation(
                kind="time" if settings.cv.in_time_order or settings.cv.gap else "kfold",
                gap=settings.cv.gap,
                folds=settings.nested.folds,
                shuffle=settings.cv.shuffle,
                stratify=settings.cv.stratify or settings.cv.kind != "kfold",
            )
            for outer in folds.make(population, scheme, settings.seed, "nested.folds"):
                self.nested.append(self._round(population, outer.train, settings, self._add([outer])[0]))

    def __len__(self) -> int:
        return len(self._splits)

    def split(self, index: int) -> Split:
        train, validation = self._splits[index]
        return Split(self._others(validation) if train is None else train, validation)

    def validation(self, index: int) -> np.ndarray:
        return self._splits[index][1]

    def n_train(self, index: int) -> int:
        train, validation = self._splits[index]
        return self._size - len(validation) if train is None else len(train)

    def as_fitted(self, index: int) -> Split:
        """Under cv.train_scores a fold's training rows are predicted too, after its validation rows."""
        split = self.split(index)
        if self._train_scores and index in self.main.folds:
            return Split(split.train, np.concatenate([split.validation, split.train]))
        return split

    def _round(
        self, population: Population, rows: np.ndarray, settings: Settings, outer: int | None = None
    ) -> Round:
        inner = folds.make(population.take(rows), settings.cv, settings.seed)
        indices = self._add(Split(rows[split.train], rows[split.validation]) for split in inner)
        drift: list[Split] = []
        if settings.selection == "size_aware":
            splits = [self.split(index) for index in indices[:: max(1, len(indices) // 50)]]
            drift = smaller_splits(splits, population, settings.seed, settings.cv.in_time_order)
        return Round(indices, self._add(drift), len(rows), outer)

    def _add(self, splits: Iterable[Split]) -> range:
        start = len(self._splits)
        for split in splits:
            implied = np.array_equal(split.train, self._others(split.validation))
            self._splits.append((None if implied else split.train, split.validation))
        return range(start, len(self._splits))

    def _others(self, rows: np.ndarray) -> np.ndarray:
        return np.delete(np.arange(self._size), rows)
