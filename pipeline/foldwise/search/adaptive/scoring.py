"""A search's tasks, as a worker does them."""

import math
from functools import cache

import numpy as np

from foldwise.config.plan import Candidate, Plan
from foldwise.data.dataset import Dataset
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.estimators.outputs import Output
from foldwise.search import losses
from foldwise.search.adaptive.growth import Growing
from foldwise.search.adaptive.records import Score, Task
from foldwise.search.cached_fitter import CachedFitter, TrainJob, cache_for
from foldwise.search.fitting import Cell
from foldwise.search.metrics import Truth
from foldwise.search.own_metric import fingerprint, metric_of
from foldwise.search.preparing import Preparer
from foldwise.search.thresholds import OwnThreshold
from foldwise.store.layout import Out

# How many of a fold's rows the race looks at when it tries a candidate in a blend.
_MOST_ROWS = 8_000
# How many lengths every fold is scored at. A large fold places the best length well, and is costly to store.
_LENGTHS, _LENGTHS_IF_LARGE, _LARGE = 8, 4, 5_000
_SPARE_NUMBERS = 12_000_000


class Scorer:
    """Lives as long as its worker, so that preprocessed folds are reused from task to task."""

    def __init__(self, plan: Plan, development: Dataset, split_plan: SplitPlan, out: Out) -> None:
        self._plan, self._metric = plan, metric_of(plan)
        self._threshold = OwnThreshold.of(plan)
        self._split = cache(split_plan.split)
        self._truth = Truth.of(development, plan.positive)
        self._preparer = Preparer(development, plan.settings.seed, _SPARE_NUMBERS)
        self._cache = cache_for(plan, out, "search")

    def scores(self, task: Task, job: TrainJob) -> list[Score]:
        plan, split = self._plan, self._split(task.fold)
        assert plan.search
        fitter, truth = (
            CachedFitter(plan, self._preparer, self._cache, job),
            self._truth.take(split.validation),
        )
        if task.least_gain:
            key = (plan.metric, fingerprint(plan.request), plan.positive, plan.provenance["foldwise_code"])
            rule = Growing(lambda output: self._loss_or_metric(truth, output), key, task.least_gain)
            large = len(split.validation) * plan.search.outputs > _LARGE
            pairs = fitter.grown(split, task.candidates, rule, _LENGTHS_IF_LARGE if large else _LENGTHS)
        else:
            pairs = list(zip(task.candidates, fitter.cells(split, task.candidates), strict=True))
        self._cache.flush()  # this worker is killed when the time is up
        return [self._score(c, cell, truth, task.fold, c.key not in fitter.reused) for c, cell in pairs]

    def _score(self, candidate: Candidate, cell: Cell, truth: Truth, fold: int, computed: bool) -> Score:
        if cell.output is None:
            return Score(
                candidate, f"fold {fold}: {cell.error}", computed=computed, repeatable=cell.repeatable
            )
        try:
            output = cell.output
            if self._threshold:
                output = self._threshold.applied(truth, output, np.arange(len(truth.y)))
            if not math.isfinite(
                gain := self._metric.sign * self._metric.of_cell(truth, output, cell.scores)
            ):
                raise ValueError(f"its {self._metric.name} is not a finite number")
        except ValueError as error:
            return Score(candidate, str(error), computed=computed)
        values = losses.row_values(self._plan.task, truth.y, cell.output)
        if values is None:
            return Score(candidate, gain=gain, seconds=cell.seconds, computed=computed)
        weights, every = losses.row_weights(self._metric.name, truth), math.ceil(len(values) / _MOST_ROWS)
        loss = float(losses.loss(self._plan.task, self._metric.name, values, weights))
        sample, of_sample = (
            part[::every] if self._plan.settings.ensemble and part is not None else None
            for part in (values, weights)
        )
        return Score(candidate, None, gain, loss, sample, cell.seconds, computed, of_sample)

    def _loss_or_metric(self, truth: Truth, output: Output) -> float:
        if (values := losses.row_values(self._plan.task, truth.y, output)) is None:
            return -self._metric.sign * self._metric.score(truth, output)
        weights = losses.row_weights(self._metric.name, truth)
        return float(
            np.nan_to_num(losses.loss(self._plan.task, self._metric.name, values, weights), nan=np.inf)
        )
