"""The interval of a score on rows that played no part in fitting or choosing the model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from foldwise.estimators.outputs import Output
from foldwise.evaluation import unseen_rows
from foldwise.search.metrics import Metric, Truth, ranking_scores
from foldwise.store.summary import Estimate

_MOST_DRAWS, _FEWEST_DRAWS = 1000, 200
_WEIGHTS_AT_ONCE = 2_000_000


def holdout_estimate(metric: Metric, truth: Truth, output: Output, units: np.ndarray, seed: int) -> Estimate:
    score, n_units = metric.score(truth, output), len(np.unique(units))
    if metric.name == "accuracy" and truth.weights is None and n_units == len(units):
        interval = stats.binomtest(round(score * n_units), n_units).proportion_ci(method="wilson")
        return Estimate(score=score, low=interval.low, high=interval.high)
    if n_units < 2:
        return Estimate(score=score, low=None, high=None)
    # Percentile intervals are too narrow on small samples; widen by the t/z ratio (Hesterberg 2015).
    tail = stats.norm.cdf(np.sqrt(n_units / (n_units - 1)) * stats.t.ppf(0.025, n_units - 1))
    ends = [score]
    if metric.area:  # as scores, the extra rows can rank beyond a probability of 0 or 1
        output = Output(output.prediction, decision=ranking_scores(truth, output))
    for extra in unseen_rows.both_kinds(truth, output):
        scores = np.concatenate(list(_resampled(metric, truth, output, extra, units, seed)))
        if len(defined := scores[~np.isnan(scores)]):
            ends += np.quantile(defined, [tail, 1 - tail]).tolist()
    if len(ends) == 1:
        return Estimate(score=score, low=None, high=None)
    return Estimate(score=score, low=min(ends), high=max(ends))


def _resampled(
    metric: Metric, truth: Truth, output: Output, extra: unseen_rows.Extra, units: np.ndarray, seed: int
) -> Iterator[np.ndarray]:
    """Scores of bootstrap samples, a few at a time. Each sample also gets a random few of the extra rows."""
    weights = truth.weights
    if weights is not None:
        weights = np.append(weights, np.full(len(extra.y), weights.mean()))
    truth = replace(truth, y=np.concatenate([truth.y, extra.y]), weights=weights)
    output, generator = Output.joined([output, extra.output]), np.random.default_rng(seed)
    at_once = max(1, _WEIGHTS_AT_ONCE // len(units))
    # With many rows the interval is narrow, and fewer draws place its ends well enough.
    total = _FEWEST_DRAWS if metric.is_slow else int(np.clip(at_once, _FEWEST_DRAWS, _MOST_DRAWS))
    for start in range(0, total, at_once):
        drawn = counts(units, min(at_once, total - start), generator)
        added = generator.poisson(extra.rate, (len(extra.y), drawn.shape[1]))
        yield metric.weighted(truth, output, np.vstack([drawn, added]))


def counts(units: np.ndarray, draws: int, generator: np.random.Generator) -> np.ndarray:
    """How often each prediction's unit is drawn, as (prediction, draw)."""
    codes, distinct = pd.factorize(units, sort=True)
    picks = generator.integers(len(distinct), size=(draws, len(distinct)), dtype=np.int32)
    drawn = np.array([np.bincount(draw, minlength=len(distinct)) for draw in picks], dtype=float)
    return np.ascontiguousarray(drawn[:, codes].T)
