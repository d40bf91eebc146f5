"""Runs a study's trials: scores the setting's values, and lets each strategy choose."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.config.plan import Candidate
from foldwise.data.dataset import Dataset
from foldwise.data.splits.population import Population
from foldwise.data.splits.split import Split
from foldwise.evaluation.selection.curves import Curves
from foldwise.search.cached_fitter import CachedFitter, split_key
from foldwise.search.fitting import Cell
from foldwise.search.metrics import Truth
from foldwise.search.own_metric import metric_of
from foldwise.search.paths import path_of
from foldwise.studies import strategies, trials
from foldwise.studies.patience import best_before_stop
from foldwise.studies.tables import Trial


class TrialRunner:
    def __init__(self, fitter: CachedFitter, development: Dataset) -> None:
        assert fitter.plan.study is not None
        self._fitter, self._plan, self._study = fitter, fitter.plan, fitter.plan.study
        self._metric = metric_of(self._plan)
        self._truth = Truth.of(development, self._plan.positive)
        self._population = Population.of(development)
        self._grid = list(self._plan.candidates)
        self._error: str | None = None

    def trial(self, size: int, number: int) -> Trial:
        settings, self._error = self._plan.settings, None
        split = trials.draw(self._population, size, number, self._study.test_size, settings.seed)
        values: list[float] = []
        gains: list[float] = []

        def searched() -> Iterator[float]:
            for step in self._steps():
                values.extend(self._values(step))
                gains.extend(measured := self._gains(split, step))
                yield from measured

        best = best_before_stop(searched(), settings.study.patience)
        error = self._error
        chosen = self._choices(split, trials.inner_seed(settings.seed, size, number))
        return Trial(size, number, values, self._metric.sign * np.array(gains), best, chosen, error)

    def _steps(self) -> Iterator[list[Candidate]]:
        """Yields candidates in batches that share one fit, continuing past the grid if it is open-ended."""
        path = path_of(self._grid[0])
        at_once = not self._plan.settings.study.patience or (path and path.setting == self._study.setting)
        yield from [self._grid] if at_once else ([candidate] for candidate in self._grid)
        if self._study.open_ended:
            last, count = self._grid[-1], len(self._grid) if at_once else 1
            for start in itertools.count(last.params[self._study.setting] + 1, count):
                yield [
                    last.with_params({self._study.setting: value}) for value in range(start, start + count)
                ]

    def _values(self, candidates: Sequence[Candidate]) -> list[float]:
        return [candidate.params[self._study.setting] for candidate in candidates]

    def _gains(self, split: Split, candidates: Sequence[Candidate]) -> list[float]:
        truth = self._truth.take(split.validation)

        def score_or_reason(cell: Cell) -> float | str:
            try:
                return self._metric.score(truth, cell.output) if cell.output else str(cell.error)
            except ValueError as error:
                return str(error)

        scores = self._fitter.cells(split, candidates, score_or_reason)
        self._error = self._error or next((score for score in scores if isinstance(score, str)), None)
        return [math.nan if isinstance(score, str) else self._metric.sign * score for score in scores]

    def _choices(self, trial: Split, seed: int) -> dict[str, int | None]:
        rows = trial.train
        measured: dict[str, list[float]] = {}

        def gains_on(inner: Split) -> list[float]:
            split = Split(rows[inner.train], rows[inner.validation])
            if (key := split_key(self._plan, split)) not in measured:
                measured[key] = self._gains(split, self._grid)
            return measured[key]

        def measure(splits: list[Split]) -> Curves:
            scores = np.array([gains_on(split) for split in splits]).reshape(len(splits), len(self._grid))
            sizes = np.array([(len(split.train), len(split.validation)) for split in splits]).reshape(-1, 2)
            return Curves(np.array(self._values(self._grid), dtype=float), scores, sizes[:, 0], sizes[:, 1])

        population = self._population.take(rows)
        return {
            name: strategies.choose(name, population, seed, measure)
            for name in self._plan.settings.study.strategies
        }
