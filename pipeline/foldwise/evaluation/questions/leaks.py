"""Columns that nearly give the target away, by their values or by being missing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from foldwise.config.settings import Data
from foldwise.errors import quoted
from foldwise.evaluation.questions import probe
from foldwise.evaluation.questions.question import Question, adding
from foldwise.evaluation.questions.sample import Sample
from foldwise.store.summary import Finding

# Shares of a constant's error that one column removes. Honest measurements reach the first on easy tables.
_BY_CUTS, _BY_KIND, _ALL_BUT = 0.93, 0.85, 0.98
# Being filled, or not 0, marks a class if nearly all such rows are of it, and they are this much of it.
_PURE, _MUCH_OF_CLASS = 0.98, 0.5
# Without the column the error is this many times as large, and larger by this share of a constant's.
_LIMITS, _IF_MARKING = [(3.5, 0.03), (30, 0.001)], [(1.0, 0.1)]
_EXACT, _MOST_TERMS, _MOST_SUMMED = 0.999, 5, 300
_FEW_VALUES, _MOST_BINS, _MOST_SUSPECTS = 10, 100, 3


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    evidence: str
    # False for a weighted sum, which is more often a law than a leak.
    worth_asking: bool = True

    def question(self, data: Data) -> Question:
        it, gives = ("it", "gives") if len(self.columns) == 1 else ("they", "give")
        return Question(
            text=f"{quoted(list(self.columns))} nearly {gives} the target away. {self.evidence} "
            f"Will {it} be known when you predict?",
            answers={
                "No": adding("drop", data.drop, *self.columns),
                "Yes": adding("trust", data.trust, *self.columns),
            },
        )

    def finding(self) -> Finding:
        return Finding(
            code="target_leak",
            message=f"The target is almost fully determined by {quoted(list(self.columns))}.",
            remedy="If that will be known when you predict, list it in data.trust. If not, leave it out.",
        )


def find(sample: Sample, data: Data) -> Leak | None:
    names = [name for name in sample.features if not data.trusts(name)]
    removed = {name: _error_removed(sample, name) for name in names}
    by_kind = {name for name in names if removed[name] >= _BY_KIND and _is_of_kinds(sample, name)}
    if not sample.classifies:
        removed, by_kind = {name: share for name, share in removed.items() if share >= _ALL_BUT}, set()
    marking = [name for name in names if sample.classifies and _marks_a_class(sample, name)]
    # These are left out together, since each would stand in for the others.
    plain = [name for name in names if name in (*by_kind, *marking) or removed.get(name, 0) >= _ALL_BUT]
    strong = sorted((name for name in removed if removed[name] >= _BY_CUTS), key=lambda name: -removed[name])
    for suspects in [plain] if plain else [[name] for name in strong[:_MOST_SUSPECTS]]:
        if leak := _probed(sample, suspects, bool(marking)):
            return leak
    return None if sample.classifies or plain else _sum_of_parts(sample, names)


def _probed(sample: Sample, suspects: Sequence[str], marking: bool = False) -> Leak | None:
    others = [name for name in sample.features if name not in suspects]
    if not others and not sample.dataset.features.documents:
        return None
    few = sample.at_most(probe.ROWS)
    splits = probe.folds(few.units)
    without = probe.fit(few, others, splits)
    using = probe.best(probe.fit(few, columns, splits) for columns in (suspects, sample.features))
    if not any(without.is_worse(using, *limit) for limit in (_LIMITS + _IF_MARKING * marking)):
        return None
    return Leak(
        tuple(suspects),
        probe.evidence(using, f"with {'it' if len(suspects) == 1 else 'them'}", without, "without"),
    )


def _error_removed(sample: Sample, name: str) -> float:
    """The share of a constant's error that the column removes alone, with all classes counting alike."""
    values, kind, y = sample.columns[name], sample.kind(name), sample.y
    if sample.classifies:
        return _by_majority(_bins(values, kind == "category"), y)
    if kind == "category":
        bins = _bins(values, True)
        sizes = np.bincount(bins)[bins]
        others = np.where(sizes > 1, (np.bincount(bins, y)[bins] - y) / np.maximum(sizes - 1, 1), y.mean())
        return float(1 - np.square(y - others).mean() / y.var())
    known = ~np.isnan(values)
    # A date that follows the target is a trend, and so a question of time order.
    if kind == "date" or known.mean() < 0.5 or not np.ptp(values[known]) or not np.ptp(y[known]):
        return 0
    pairs = (values[known], y[known]), (stats.rankdata(values[known]), stats.rankdata(y[known]))
    with np.errstate(all="ignore"):
        return float(np.nan_to_num([np.corrcoef(*pair)[0, 1] ** 2 for pair in pairs]).max())


def _bins(values: np.ndarray, is_category: bool) -> np.ndarray:
    """A bin for missing values, and one for each category or each narrow range."""
    known = values[~np.isnan(values)]
    if is_category or not len(known):
        return np.unique(values, return_inverse=True)[1]
    count = int(np.clip(len(known) // 8, _FEW_VALUES, _MOST_BINS))
    edges = np.unique(np.quantile(known, np.linspace(0, 1, count + 1), method="lower"))
    tied = edges[
        np.diff(np.searchsorted(np.sort(known), [edges, np.nextafter(edges, np.inf)]), axis=0)[0] > 2
    ]
    return np.where(
        np.isnan(values), 0, np.searchsorted(edges, values, "right") + np.searchsorted(tied, values)
    )


def _by_majority(bins: np.ndarray, y: np.ndarray) -> float:
    """Each row is given the class that the other rows of its bin favour."""
    counts = stats.contingency.crosstab(bins, y).count
    sizes = counts.sum(axis=0)
    shares = counts / sizes
    rival = np.sort(shares, axis=1)[:, -2, None]
    recall = (shares * ((shares == shares.max(axis=1, keepdims=True)) & (shares - 1 / sizes > rival))).sum(
        axis=0
    )
    usable = sizes >= min(_FEW_VALUES, np.sort(sizes)[-2])
    chance = 1 / usable.sum()
    return float((recall[usable].mean() - chance) / (1 - chance))


def _is_of_kinds(sample: Sample, name: str) -> bool:
    """Whether it records what happened rather than measures something."""
    values = sample.columns[name]
    _, counts = np.unique(values, return_counts=True)
    return sample.kind(name) == "category" or len(counts) <= 2 or counts.max() > len(values) / 4


def _marks_a_class(sample: Sample, name: str) -> bool:
    """As a fee that only those who left have paid, though not all of them."""
    values, sizes = sample.columns[name], np.bincount(sample.y)
    missing = np.isnan(values)
    is_amount = sample.kind(name) == "number" and len(np.unique(values)) > _FEW_VALUES
    for marked in (missing, ~missing, *([~missing & (values != 0)] if is_amount else [])):
        counts = np.bincount(sample.y[marked], minlength=len(sizes))
        label = counts.argmax()
        rest = (marked.sum() - counts[label]) / (len(values) - sizes[label])
        if (
            counts[label] >= max(_FEW_VALUES, _PURE * marked.sum(), _MUCH_OF_CLASS * sizes[label])
            and rest <= 1 - _PURE
        ):
            return True
    return False


def _sum_of_parts(sample: Sample, names: list[str]) -> Leak | None:
    """A target that a few columns add up to, or multiply to."""
    few = sample.at_most(probe.ROWS)
    numbers = {
        name: values
        for name in names[:_MOST_SUMMED]
        if few.kind(name) == "number" and np.isfinite(values := few.columns[name]).all() and np.ptp(values)
    }
    forms = [(numbers, few.y)]
    if few.y.min() > 0:
        forms.append(({name: np.log(x) for name, x in numbers.items() if x.min() > 0}, np.log(few.y)))
    for columns, y in forms:
        if len(parts := _terms(columns, y)) > 1 and (leak := _probed(sample, parts)):
            X = np.column_stack([*(columns[name] for name in parts), np.ones(len(y))])
            plain = np.allclose(np.abs(np.linalg.lstsq(X, y)[0][:-1]), 1, atol=0.01)
            return Leak(leak.columns, leak.evidence, worth_asking=plain)
    return None


def _terms(numbers: dict[str, np.ndarray], y: np.ndarray) -> list[str]:
    """Greedily finds a few columns whose weighted sum reproduces the target almost exactly."""
    if not numbers or not np.ptp(y):
        return []
    names = list(numbers)
    X, residual = stats.zscore(np.column_stack(list(numbers.values()))), stats.zscore(y)
    terms = []
    for _ in range(min(_MOST_TERMS, len(names))):
        norms = np.square(X).sum(axis=0)
        best = int(np.argmax(np.square(residual @ X) / np.maximum(norms, 1e-9)))
        direction = X[:, best] / np.sqrt(max(norms[best], 1e-9))
        residual, X = residual - direction * (direction @ residual), X - np.outer(direction, direction @ X)
        terms.append(names[best])
        if residual.var() <= 1 - _EXACT:
            return terms
    return []
