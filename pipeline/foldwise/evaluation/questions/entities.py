"""A person or thing with several rows, which a model can recognise on both sides of a split."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.config.settings import Data
from foldwise.data import names
from foldwise.data.reading.options import setting
from foldwise.evaluation.questions import probe
from foldwise.evaluation.questions.question import Question, adding
from foldwise.evaluation.questions.sample import Sample

# Up to this many values are a small category, unless the column looks like an id.
_FEWEST_VALUES, _SMALL_CATEGORY = 6, 30
# With this many rows a value plainly recurs, as a shop or a product does.
_RECURS = 15
# How many times larger the error must be on unseen values. Ordinary categories reach about 1.5.
_TIMES, _TIMES_IF_NAMED, _BY = 2.0, 1.2, 0.05
# The share of the target's variance that lies between values.
_ALIKE, _ALIKE_IF_NAMED = 0.15, 0.03
_OFTEN_SEEN = 0.15
_MOST_PROBED, _MOST_ROWS_EACH = 3, 50


@dataclass(frozen=True)
class _Suspect:
    name: str
    values: int
    alike: float
    # Whether its name or form says that new rows will bring new values.
    named: bool


def find(sample: Sample, data: Data, leaks: Collection[str]) -> tuple[str, Question] | None:
    """The finest column whose unseen values score clearly worse, and the question about it."""
    vouched = [name for name in data.trust if name in sample.columns]
    suspects = [
        suspect
        for name in sample.columns
        if not data.trusts(name)
        and (suspect := _suspect(sample, name))
        and not any(is_fixed_by(sample, name, other) for other in vouched)
    ]
    suspects = sorted(suspects, key=lambda one: (not one.named, -one.alike))[:_MOST_PROBED]
    for one in sorted(suspects, key=lambda one: (not one.named, -one.values)):
        features = [
            name for name in sample.features if name not in leaks or is_fixed_by(sample, name, one.name)
        ]
        codes = sample.everywhere(one.name)
        if evidence := _on_unseen(sample, codes, features, one.name, one.named):
            grouping = setting("group", one.name) + (" data.time=null" if data.time else "")
            return one.name, Question(
                text=f"'{one.name}' has {codes.max() + 1:,} values, and rows that share one are alike. "
                f"{evidence} Which will you predict for?",
                answers={"New ones": grouping, "The same ones": adding("trust", data.trust, one.name)},
            )
    return None


def against_time(sample: Sample, data: Data, leaks: Collection[str]) -> Question | None:
    """Splits cannot both follow time and keep groups apart, and time comes first."""
    assert data.group and sample.dataset.groups is not None
    features = [name for name in sample.features if name not in leaks]
    if not (evidence := _on_unseen(sample, sample.dataset.groups, features, data.group, True)):
        return None
    return Question(
        text=f"Splits by '{data.time}' put one '{data.group}' on both sides. {evidence} "
        "Which will you predict for?",
        answers={
            "New ones": "data.time=null",
            "The same ones, later": adding("trust", data.trust, data.group),
        },
    )


def is_fixed_by(sample: Sample, name: str, entity: str) -> bool:
    """Whether the column is constant within each value of `entity`, as an age is within a patient."""
    pairs = pd.DataFrame({"entity": sample.columns[entity], "value": sample.columns[name]})
    return len(pairs.drop_duplicates()) == pairs["entity"].nunique(dropna=False)


def _suspect(sample: Sample, name: str) -> _Suspect | None:
    values, kind = sample.columns[name], sample.kind(name)
    if kind == "date" or names.is_time(name) or np.any(values % 1 > 0):
        return None
    known = ~np.isnan(values)
    _, codes, sizes = np.unique(values[known], return_inverse=True, return_counts=True)
    if len(sizes) < _FEWEST_VALUES or known.mean() < 0.5 or sizes.max() > len(codes) / 3:
        return None
    numbered = kind == "category" and sample.levels(name)[:100].str.contains(r"\d").all()
    like_id = names.is_id(name) or names.is_serial(name) or bool(numbered)
    many = len(sizes) > _SMALL_CATEGORY
    named = names.is_entity(name) or (like_id and many and len(sample.dataset) < _RECURS * len(sizes))
    if not (many or named or like_id):
        return None
    alike = _intraclass_correlation(codes, sizes, sample.targets[known])
    return (
        _Suspect(name, len(sizes), alike, named) if alike >= (_ALIKE_IF_NAMED if named else _ALIKE) else None
    )


def _intraclass_correlation(codes: np.ndarray, sizes: np.ndarray, targets: np.ndarray) -> float:
    if (freedom := len(codes) - len(sizes)) < 2 * _FEWEST_VALUES or not (total := targets.var(axis=0).sum()):
        return 0
    means = np.column_stack([np.bincount(codes, column) / sizes for column in targets.T])
    return float(1 - np.square(targets - means[codes]).sum() / freedom / total)


def _on_unseen(sample: Sample, codes: np.ndarray, features: list[str], name: str, named: bool) -> str | None:
    """The evidence, if the error is clearly larger on values that training lacked."""
    few = sample.at(_whole_entities(codes))
    others = [other for other in features if other != name]
    splits, entity = probe.folds(few.rows, few.times), codes[few.rows]
    # Only rows whose entity was trained on can gain, and with few rows each those are a part of all.
    seen = np.any([test & np.isin(entity, entity[train]) for train, test in splits], axis=0)
    if not others or seen.sum() < _OFTEN_SEEN * sum(test.sum() for _, test in splits):
        return None
    fits = probe.fits(few, others, splits)
    if named and name in features:  # what a model learns of one value is of no use for a new one
        fits += [_with_mean_errors(one, entity, splits) for one in fits]
    mixed = probe.best(one.only(seen) for one in fits)
    unseen = probe.fit(few, others, probe.folds(entity, few.times)).only(seen)
    if not unseen.is_worse(mixed, _TIMES_IF_NAMED if named else _TIMES, _BY):
        return None
    usual = "with random splits" if few.times is None else "on later rows"
    return probe.evidence(mixed, usual, unseen, f"on unseen values of '{name}'")


def _with_mean_errors(fit: probe.Fit, codes: np.ndarray, splits: probe.Splits) -> probe.Fit:
    """Adds to each prediction the shrunk mean error of its entity's training rows."""
    residuals = pd.DataFrame(fit.sample.targets - np.nan_to_num(fit.predictions))
    predictions, scored = fit.predictions.copy(), ~np.isnan(fit.errors)
    for train, test in splits:
        known = residuals[train & scored].groupby(codes[train & scored])
        means = known.sum().div(known.size() + 1, axis=0)
        predictions[test] += means.reindex(codes[test], fill_value=0).to_numpy()
    return probe.Fit(fit.sample, predictions)


def _whole_entities(codes: np.ndarray) -> np.ndarray:
    """Rows drawn by entity, since a random few of a large table would hold each entity once."""
    generator = np.random.default_rng(0)
    sizes = np.minimum(np.bincount(codes + 1)[1:], max(_MOST_ROWS_EACH, probe.ROWS // (codes.max() + 1)))
    order = generator.permutation(len(sizes))
    rows = generator.permutation(np.flatnonzero(np.isin(codes, order[sizes[order].cumsum() <= probe.ROWS])))
    return rows[pd.Series(rows).groupby(codes[rows]).cumcount().to_numpy() < sizes[codes[rows]]]
