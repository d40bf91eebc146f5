"""Intervals from resampling stored predictions. Nothing here fits a model."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from foldwise.data.dataset import Dataset
from foldwise.estimators.outputs import Output
from foldwise.search.metrics import Metric, Truth
from foldwise.search.ordering import first_best
from foldwise.store.summary import Estimate

FEWEST_UNITS = 5
_PERCENTILES = (2.5, 97.5)
_MOST_DRAWS, _FEWEST_DRAWS = 1000, 200
_WEIGHTS_AT_ONCE = 2_000_000


def selection_corrected(
    metric: Metric, truth: Truth, outputs: Sequence[Output], units: np.ndarray, seed: int
) -> Estimate | None:
    """Tsamardinos et al. (2018): select on each bootstrap sample, score on its out-of-bag rows.

    `units` names each prediction's row or group, so that a row's repeats and a group's rows stay together.
    """
    if len(np.unique(units)) < FEWEST_UNITS:
        return None
    scores = []
    for weights in _draws(units, seed, metric):
        drawn = np.array([metric.sign * metric.weighted(truth, output, weights) for output in outputs])
        winners, left_out = first_best(drawn), weights == 0
        for winner in np.unique(winners):
            draws = left_out[:, (winners == winner) & left_out.any(axis=0)].astype(float)
            scores.append(metric.weighted(truth, outputs[winner], draws))
    defined = _defined(scores)
    if not len(defined):
        return None
    low, high = np.percentile(defined, _PERCENTILES)
    return Estimate(score=defined.mean(), low=low, high=high)


def holdout_estimate(metric: Metric, truth: Truth, output: Output, units: np.ndarray, seed: int) -> Estimate:
    score, n_units = metric.score(truth, output), len(np.unique(units))
    if metric.name == "accuracy" and truth.weights is None and n_units == len(units):
        # Wilson's interval, because resampling a perfect score gives an interval of no width.
        interval = stats.binomtest(round(score * n_units), n_units).proportion_ci(method="wilson")
        return Estimate(score=score, low=interval.low, high=interval.high)
    defined = _defined([metric.weighted(truth, output, weights) for weights in _draws(units, seed, metric)])
    if n_units < 2 or not len(defined):
        return Estimate(score=score, low=None, high=None)
    # Percentile intervals are too narrow on small samples; widen by the t/z ratio (Hesterberg 2015).
    tail = stats.norm.cdf(np.sqrt(n_units / (n_units - 1)) * stats.t.ppf(0.025, n_units - 1))
    low, high = np.quantile(defined, [tail, 1 - tail]).tolist()
    return Estimate(score=score, low=min(low, score), high=max(high, score))


def units_of(dataset: Dataset) -> tuple[np.ndarray, str]:
    """What to resample, as a number for each row, and its name."""
    if dataset.times is not None:
        return time_blocks(dataset.times), "blocks of time"
    return (dataset.rows, "rows") if dataset.groups is None else (dataset.groups, "groups")


def time_blocks(times: np.ndarray) -> np.ndarray:
    """Groups neighbouring times into blocks for resampling, since errors close in time are correlated."""
    distinct, rank = np.unique(times, return_inverse=True)
    return rank // max(1, round(len(distinct) ** (1 / 3)))


def _defined(parts: list[np.ndarray]) -> np.ndarray:
    scores = np.concatenate(parts)
    return scores[~np.isnan(scores)]


def _draws(units: np.ndarray, seed: int, metric: Metric) -> Iterator[np.ndarray]:
    """Bootstrap counts of shape (prediction, draw), yielded a few draws at a time."""
    generator = np.random.default_rng(seed)
    # With many rows the interval is narrow, and fewer draws place its ends well enough.
    total = int(np.clip(_WEIGHTS_AT_ONCE // len(units), _FEWEST_DRAWS, _MOST_DRAWS))
    total = _FEWEST_DRAWS if metric.is_slow else total
    step = max(1, _WEIGHTS_AT_ONCE // len(units))
    for start in range(0, total, step):
        yield counts(units, min(step, total - start), generator)


def counts(units: np.ndarray, draws: int, generator: np.random.Generator) -> np.ndarray:
    """How often each prediction's unit is drawn, as (prediction, draw)."""
    codes, distinct = pd.factorize(units, sort=True)
    picks = generator.integers(len(distinct), size=(draws, len(distinct)), dtype=np.int32)
    drawn = np.array([np.bincount(draw, minlength=len(distinct)) for draw in picks], dtype=float)
    return np.ascontiguousarray(drawn[:, codes].T)
