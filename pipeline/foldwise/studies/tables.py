"""A study's trials as tables and a summary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from foldwise.evaluation.comparisons import half_width
from foldwise.store.summary import Correlation

_BINS = 10
_LARGE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Trial:
    size: int
    number: int
    values: Sequence[float]
    # With the metric's usual sign; NaN where a value failed.
    scores: np.ndarray
    # Positions in `values`.
    best: int | None
    chosen: dict[str, int | None]
    error: str | None


def trial_table(trials: Sequence[Trial]) -> pd.DataFrame:
    records = [(t.size, t.number, t.values[t.best], t.scores[t.best]) for t in trials if t.best is not None]
    return pd.DataFrame(records, columns=["size", "trial", "best", "score"])


def curve_table(trials: Sequence[Trial]) -> pd.DataFrame:
    lengths = [len(trial.values) for trial in trials]
    table = pd.DataFrame(
        {
            "size": np.repeat([trial.size for trial in trials], lengths),
            "trial": np.repeat([trial.number for trial in trials], lengths),
            "value": np.concatenate([trial.values for trial in trials]),
            "score": np.concatenate([trial.scores for trial in trials]),
        }
    )
    return table.dropna()


def choice_table(trials: Sequence[Trial], sign: int) -> pd.DataFrame:
    """Each strategy's choice and regret: the test score lost against the best value (never negative)."""
    records = [
        (t.size, t.number, strategy, t.values[chosen], max(0.0, sign * (t.scores[t.best] - t.scores[chosen])))
        for t in trials
        # Strategies are compared on the same trials.
        if t.best is not None
        and all(at is not None and not np.isnan(t.scores[at]) for at in t.chosen.values())
        for strategy, chosen in t.chosen.items()
        if chosen is not None
    ]
    return pd.DataFrame(records, columns=["size", "trial", "strategy", "chosen", "regret"])


def size_groups(sizes: pd.Series, drawn: pd.Series | None) -> pd.Series:
    """The size to group trials by: their own or, if sizes were `drawn`, the median of their decile."""
    if drawn is None:
        return sizes
    edges = np.quantile(drawn, np.linspace(0, 1, min(_BINS, max(1, len(drawn) // 5)) + 1)[1:-1])
    medians = drawn.groupby(np.searchsorted(edges, drawn)).median().round().astype(int)
    return pd.Series(medians[np.searchsorted(edges, sizes)].to_numpy(), index=sizes.index, name="size")


def by_size(trials: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    grouped = trials.groupby(groups.rename("group"))
    table = grouped["size"].agg(smallest="min", largest="max", trials="count")
    for name in ("best", "score"):
        mean, margin = grouped[name].mean(), half_width(grouped[name].sem(), table["trials"])
        table[f"{name}_mean"], table[f"{name}_sd"] = mean, grouped[name].std()
        table[f"{name}_low"], table[f"{name}_high"] = mean - margin, mean + margin
    # A t interval is unbounded, but a negative alpha or k is meaningless.
    table["best_low"] = table["best_low"].clip(lower=min(0, trials["best"].min()))
    table["best_median"] = grouped["best"].median()
    return table.rename_axis("size").reset_index()


def risk(choices: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    grouped = choices.groupby([groups, "strategy"], sort=False)
    table = grouped.agg(
        best_mean=("chosen", "mean"),
        regret_mean=("regret", "mean"),
        regret_se=("regret", "sem"),
        trials=("regret", "count"),
    )
    return table.reset_index().sort_values("size", kind="stable")


def correlation(trials: pd.DataFrame) -> Correlation | None:
    """Pearson's r of the best value with size, among sizes from a tenth of the largest up."""
    large = trials[trials["size"] >= _LARGE_SHARE * trials["size"].max()]
    if len(large) < 4 or large["size"].nunique() < 2 or large["best"].nunique() < 2:
        return None
    result = stats.pearsonr(large["size"], large["best"])
    low, high = result.confidence_interval()
    return Correlation(
        from_size=large["size"].min(),
        trials=len(large),
        r=result.statistic,
        low=low,
        high=high,
        p=result.pvalue,
    )
