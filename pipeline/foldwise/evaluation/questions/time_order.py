"""Rows that follow one another in time, so that random splits let a model see the future."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from foldwise.config.settings import Data
from foldwise.data import identifiers, names
from foldwise.data.reading.options import setting
from foldwise.evaluation.questions import probe
from foldwise.evaluation.questions.question import Question, adding
from foldwise.evaluation.questions.sample import Sample
from foldwise.store.summary import Finding

_FEWEST_DATES, _FEWEST_NUMBERS, _MOST_PROBED = 8, 20, 2
_NEARLY_ALL = 0.9
# How many times larger the error must be on later rows, and by what share of a constant's error.
_TIMES, _TIMES_IF_UNSURE, _BY = 1.3, 2.0, 0.03
_CUTS = (0.55, 0.7, 0.85, 1)
_BLOCKS = 12
_LIKE_NEIGHBOURS = 0.5
# Seconds since 1970, from 1973 on.
_EPOCH = 1e8


def find(sample: Sample, data: Data, leaks: Collection[str]) -> Question | Finding | None:
    """A warning in place of the question if the time is all that there is to learn from."""
    suspects = [name for name in sample.columns if name not in leaks and _may_be_time(sample, name)]
    if any(data.trusts(name) and _follows_file(sample, name) for name in suspects):
        return None  # the others would only ask again about the same order
    suspects = [name for name in suspects if not data.trusts(name)]
    suspects.sort(
        key=lambda name: (
            not _follows_file(sample, name),
            sample.kind(name) != "date",
            not names.is_time(name),
        )
    )
    features = [name for name in sample.features if name not in leaks]
    for name in suspects[:_MOST_PROBED]:
        if not (evidence := _on_later_rows(sample, name, features)):
            continue
        if features == [name] and not sample.dataset.features.documents:
            return Finding(
                code="shuffled_time",
                message=f"The splits ignore the order of '{name}'. {evidence}",
                remedy=f"To score forecasts, set {setting('time', name)} {setting('features', [name])}.",
            )
        return Question(
            text=f"Rows that are close in '{name}' are alike. {evidence} Which will you predict for?",
            answers={
                "Later rows": setting("time", name),
                "Rows from the same period": adding("trust", data.trust, name),
            },
        )
    return None


def _may_be_time(sample: Sample, name: str) -> bool:
    values, kind = sample.columns[name], sample.kind(name)
    if kind == "category" or np.isnan(values).mean() > 1 - _NEARLY_ALL:
        return False
    if kind == "date":
        return len(np.unique(values)) >= _FEWEST_DATES
    if names.is_time(name):
        stamped = np.nanmin(values) > _EPOCH
        return len(np.unique(values)) >= _FEWEST_NUMBERS and (stamped or _follows_file(sample, name))
    return (
        identifiers.is_counter(name, values, sample.dataset.rows[sample.rows])
        and _follows_file(sample, name)
        and _wanders(sample)
    )


def _follows_file(sample: Sample, name: str) -> bool:
    """Whether the file is in the column's order, or is a few series that each are."""
    steps = np.diff(sample.columns[name])
    rising, falling = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(max(rising, falling) >= _NEARLY_ALL * (rising + falling))


def _wanders(sample: Sample) -> bool:
    """Whether the target stays near its last value, without the file being sorted by it."""
    steps = np.diff(sample.y)
    rising, falling = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    change = np.square(np.diff(sample.targets, axis=0)).sum(axis=1).mean()
    is_mixed = min(rising, falling) >= max(_FEWEST_NUMBERS, (rising + falling) / 4)
    return bool(is_mixed and change < 2 * (1 - _LIKE_NEIGHBOURS) * sample.targets.var(axis=0).sum())


def _on_later_rows(sample: Sample, name: str, features: list[str]) -> str | None:
    """The evidence, if the error is clearly larger when all training rows come first."""
    few = sample.at(sample.rows[~np.isnan(sample.columns[name])]).at_most(probe.ROWS)
    times = few.columns[name]
    if name in sample.dataset.features.columns and name not in features:  # a counter: it was left out
        features = [*features, name]
    cuts = np.quantile(times, _CUTS)
    forward = [(times <= start, (start < times) & (times <= end)) for start, end in pairwise(cuts)]
    later, mixed = probe.fit(few, features, forward), probe.fit(few, features, probe.folds(few.units))
    sure = _follows_file(sample, name) and (sample.kind(name) == "date" or names.is_time(name))
    if not later.is_worse(mixed, _TIMES if sure else _TIMES_IF_UNSURE, _BY):
        return None
    if not _follows_file(sample, name):
        # A birth date acts smoothly, so its neighbours predict a missing stretch. Those of a series do not.
        block = np.searchsorted(np.quantile(times, np.linspace(0, 1, _BLOCKS + 1)[1:-1]), times)
        part = np.where((block > 0) & (block < _BLOCKS - 1), block % probe.PARTS, -1)
        stretches = [(part != one, part == one) for one in range(probe.PARTS)]
        if not probe.fit(few, features, stretches).is_worse(mixed, _TIMES_IF_UNSURE, _BY):
            return None
    return probe.evidence(mixed.only(times > cuts[0]), "with random splits", later, "on later rows")
