"""Permutation importance: how much worse the score gets when one column is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from foldwise.data.dataset import Dataset
from foldwise.estimators.model import Model
from foldwise.estimators.outputs import Output
from foldwise.evaluation import bootstrap
from foldwise.evaluation.explaining import swapping
from foldwise.evaluation.explaining.swapping import Swap
from foldwise.evaluation.units import Units
from foldwise.search.metrics import Metric, Truth

_DRAWS, _DRAWS_IF_SLOW = 100, 16


@dataclass(frozen=True, eq=False)
class Unseen:
    """A model, and rows of a data set that it was not fitted on."""

    model: Model
    rows: np.ndarray


def table(
    parts: Sequence[Unseen],
    dataset: Dataset,
    truth: Truth,
    metric: Metric,
    columns: list[str],
    shuffles: int,
    seed: int,
    in_order: bool = False,
) -> pd.DataFrame:
    """The most important column first. Its interval resamples both scores on the same rows."""
    generator, rows = np.random.default_rng(seed), np.concatenate([part.rows for part in parts])
    # For each part: its output as it is, and then for each column and shuffle.
    streams = []
    for part in parts:
        orders = [generator.permutation(part.rows) for _ in range(shuffles)]
        swaps = [Swap(column, part.rows, order) for column in columns for order in orders]
        streams.append(swapping.outputs(part.model, dataset, [Swap("", part.rows, part.rows), *swaps]))
    joined = (Output.joined(pieces) for pieces in zip(*streams, strict=True))
    truth, plain, units = truth.take(rows), next(joined), Units.of(dataset, rows, in_order).codes
    draws = bootstrap.counts(units, _DRAWS_IF_SLOW if metric.is_slow else _DRAWS, generator)
    score, drawn = metric.score(truth, plain), metric.weighted(truth, plain, draws)
    repeated = np.tile(np.arange(len(rows)), shuffles)
    quantile = stats.t.ppf(0.975, min(draws.shape[1], len(np.unique(units))) - 1)
    records = []
    for column in columns:
        shuffled = [next(joined) for _ in range(shuffles)]
        loss = metric.sign * np.mean([score - metric.score(truth, output) for output in shuffled])
        spread = pd.Series(
            drawn - metric.weighted(truth.take(repeated), Output.joined(shuffled), draws[repeated])
        ).std()
        records.append(
            (column, *np.round([loss, loss - quantile * spread, loss + quantile * spread], 12) + 0.0)
        )
    found = pd.DataFrame(records, columns=["column", "importance", "low", "high"])
    return found.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
