"""Simulated tables on which 22 candidates are equally good by symmetry, with real fits on foldwise's folds.

The target depends on two hidden causes. Each candidate sees them through its own two noisy columns. Three
more candidates, the challengers, have less noise in theirs.
"""

from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
from scipy import signal, spatial, special

from foldwise.config.settings import CrossValidation, Settings
from foldwise.data.dataset import Dataset, Features
from foldwise.data.splits.population import Population
from foldwise.data.splits.split_plan import SplitPlan
from foldwise.estimators.outputs import Output
from foldwise.evaluation.evidence import Evidence
from foldwise.evaluation.score_table import ScoreTable
from foldwise.evaluation.units import Units
from foldwise.search.fitting import Cell
from foldwise.search.metrics import METRICS, Truth

EQUALS, GAPS = 22, (6, 12, 24)
SIGNALS = {"noise": 0.0, "weak": 0.5, "strong": 1.5}
STRUCTURES = ("plain", "grouped", "time")
METRIC_OF = {"least squares": "rmse", "neighbours": "accuracy", "linear classifier": "roc_auc"}
GROUP_SIZE, WITHIN_GROUP, AUTOCORRELATION = 5, 0.4, 0.6
COLUMN_NOISE, NEIGHBOURS = 0.7, 9


@dataclass(frozen=True)
class World:
    signal: str
    rows: int
    structure: str
    learner: str
    repeats: int = 1

    @property
    def metric(self):
        return METRICS[METRIC_OF[self.learner]]

    def normal(self, generator, count, *shape):
        """Standard normal values that are independent, alike within groups, or autocorrelated."""
        values = generator.standard_normal((count, *shape))
        if self.structure == "grouped":
            shared = generator.standard_normal((count // GROUP_SIZE, *shape)).repeat(GROUP_SIZE, axis=0)
            return (1 - WITHIN_GROUP) ** 0.5 * values + WITHIN_GROUP**0.5 * shared
        if self.structure == "time":
            values[1:] *= (1 - AUTOCORRELATION**2) ** 0.5
            return signal.lfilter([1], [1, -AUTOCORRELATION], values, axis=0)
        return values

    def draw(self, generator, count, candidates):
        """The causes, each candidate's column noise, and the target."""
        causes, noise = self.normal(generator, count, 2), self.normal(generator, count, candidates, 2)
        y = SIGNALS[self.signal] * causes.sum(axis=1) + self.normal(generator, count)
        return causes, noise, y if self.metric.task == "regression" else (y > 0).astype(np.int32)

    def columns(self, causes, noise, candidate):
        gap = 0 if candidate < EQUALS else GAPS[candidate - EQUALS]
        # Gaps shrink with the rows, so that they stay near what a test can see.
        return causes + COLUMN_NOISE * np.exp(-gap / self.rows**0.5) * noise

    def predict(self, X, y, new):
        if self.learner == "neighbours":
            values = y[spatial.cKDTree(X).query(new, NEIGHBOURS)[1]].mean(axis=1)
        else:
            mean = X.mean(axis=0)
            centred = X - mean
            values = y.mean() + (new - mean) @ np.linalg.solve(centred.T @ centred, centred.T @ y)
        return self.output(values)

    def output(self, values):
        if self.metric.task == "regression":
            return Output(values)
        chance = special.expit(4 * (values - 0.5))
        return Output((values > 0.5).astype(np.int16), np.column_stack([1 - chance, chance]))

    def truth(self, y):
        return Truth(y) if self.metric.task == "regression" else Truth(y, 2, 1)


@cache
def fresh(world):
    return world.draw(np.random.default_rng(2**32), max(10_000, 12 * world.rows), 1)


class Replication:
    def __init__(self, world, seed):
        self.world, order = world, np.arange(world.rows)
        count = EQUALS + len(GAPS) * (world.signal != "noise")
        causes, noise, self.y = world.draw(np.random.default_rng(seed), world.rows, count)
        self.X = [world.columns(causes, noise[:, at], at) for at in range(count)]
        timed, task = world.structure == "time", world.metric.task
        self.development = Dataset(
            task,
            Features({}),
            self.y,
            () if task == "regression" else ("0", "1"),
            order,
            groups=order // GROUP_SIZE if world.structure == "grouped" else None,
            times=order if timed else None,
        )
        cv = CrossValidation(kind="time" if timed else "kfold", repeats=world.repeats)
        self.split_plan = SplitPlan(Population.of(self.development), Settings(name="world", seed=seed, cv=cv))
        splits = [self.split_plan.split(fold) for fold in self.split_plan.main.folds]
        cells = {
            fold: [
                *(
                    Cell(world.predict(X[split.train], self.y[split.train], X[split.validation]))
                    for X in self.X
                ),
                Cell(world.output(np.full(len(split.validation), self.y[split.train].mean()))),
            ]
            for fold, split in enumerate(splits)
        }
        candidates = [SimpleNamespace(is_baseline=at == count) for at in range(count + 1)]
        truth = world.truth(self.y)
        self.scored = ScoreTable(candidates, cells, self.split_plan, list(cells), world.metric, truth, False)
        self.evidence = Evidence.of(self.scored, Units.of(self.development, self.scored.rows), seed)

    def true_score(self, candidate):
        """That of the candidate refitted on all rows, on many fresh ones."""
        world = self.world
        causes, noise, y = fresh(world)
        output = world.predict(self.X[candidate], self.y, world.columns(causes, noise[:, 0], candidate))
        return world.metric.score(world.truth(y), output)
