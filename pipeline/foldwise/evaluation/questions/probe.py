"""Quick models that show whether the answer to a question would change the score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.evaluation.questions.sample import Sample
from foldwise.evaluation.wording import number

ROWS = 2_000
PARTS = 3
_TREES, _MOST_COLUMNS, _MOST_LEVELS = 20, 40, 12
# In standard errors.
_CLEAR = 3
_EARLY = 0.7

# Masks of the rows to train on and to score.
Splits = Sequence[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Fit:
    sample: Sample
    # A row of `sample.targets` for each scored row, and NaN for the others.
    predictions: np.ndarray

    @property
    def errors(self) -> np.ndarray:
        """Squared errors; for classes, that is the Brier score."""
        return np.square(self.predictions - self.sample.targets).sum(axis=1)

    def only(self, rows: np.ndarray) -> "Fit":
        return Fit(self.sample, np.where(rows[:, None], self.predictions, np.nan))

    def is_worse(self, other: "Fit", times: float, by: float) -> bool:
        """Whether it clearly errs `times` as much as `other`, and more by `by` of a constant's error."""
        both = ~np.isnan(self.errors + other.errors)
        if both.sum() < 2:
            return False
        own, others = self.errors[both], other.errors[both]
        gap, constant = own - others, self.sample.targets.var(axis=0).sum()
        clear = gap.mean() > _CLEAR * gap.std() / np.sqrt(len(gap))
        return bool(clear and own.mean() >= times * others.mean() and gap.mean() >= by * constant)

    @property
    def measure(self) -> str:
        if not self.sample.classifies:
            return "RMSE"
        return "balanced accuracy" if self.sample.targets.mean(axis=0).max() > 2 / 3 else "accuracy"

    @property
    def score(self) -> str:
        scored = ~np.isnan(self.errors)
        if self.measure == "RMSE":
            return number(np.sqrt(self.errors[scored].mean()))
        y, shares = self.sample.y[scored], self.sample.targets.mean(axis=0)
        if self.measure == "accuracy":
            return f"{np.mean(self.predictions[scored].argmax(axis=1) == y):.2f}"
        right = (self.predictions[scored] / shares).argmax(axis=1) == y
        return f"{np.mean([right[y == label].mean() for label in np.unique(y)]):.2f}"


def evidence(first: Fit, under_first: str, second: Fit, under_second: str) -> str:
    return (
        f"A quick model's {first.measure} is {first.score} {under_first}, and {second.score} {under_second}."
    )


def folds(units: np.ndarray, times: np.ndarray | None = None) -> Splits:
    """Splits that keep each unit on one side. With `times`, they train on early rows and score late ones."""
    distinct, unit_of = np.unique(units, return_inverse=True)
    part = np.random.default_rng(0).permutation(len(distinct))[unit_of] % PARTS
    early = np.ones(len(units), bool) if times is None else times <= np.quantile(times, _EARLY)
    late = early if times is None else ~early
    return [(early & (part != one), late & (part == one)) for one in range(PARTS)]


def best(fits: Iterable[Fit]) -> Fit:
    return min(fits, key=lambda one: np.nansum(one.errors))


def fit(sample: Sample, columns: Iterable[str], splits: Splits) -> Fit:
    """The better of the quick models, as the experiment would choose among its candidates."""
    return best(fits(sample, columns, splits))


def fits(sample: Sample, columns: Iterable[str], splits: Splits, trees: bool = True) -> list[Fit]:
    """A linear model, and extra trees."""
    X, Y = _matrix(sample, list(columns)), sample.targets
    learners = [_linear, _trees] if trees and X.shape[1] else [_linear]
    found = np.full((len(learners), *Y.shape), np.nan)
    for train, test in splits:
        for predictions, learner in zip(found, learners, strict=True):
            if train.sum() > 1 and test.any():
                predictions[test] = learner(X[train], Y[train], X[test])
    return [Fit(sample, np.clip(one, 0, 1) if sample.classifies else one) for one in found]


def _linear(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Ridge regression, with the penalty that generalised cross-validation prefers."""
    centre, mean = X.mean(axis=0), Y.mean(axis=0)
    U, s, V = np.linalg.svd(X - centre, full_matrices=False)
    projected = U.T @ (Y - mean)

    def risk(penalty: float) -> float:
        kept = s**2 / (s**2 + penalty)
        return np.square(Y - mean - U @ (kept[:, None] * projected)).sum() / (len(X) - kept.sum()) ** 2

    penalty = min((len(X) * 10.0**power for power in range(-5, 3)), key=risk)
    return mean + (new - centre) @ V.T @ ((s / (s**2 + penalty))[:, None] * projected)


def _trees(X: np.ndarray, Y: np.ndarray, new: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import ExtraTreesRegressor  # most tables need no probe, and are spared the import

    forest = ExtraTreesRegressor(_TREES, max_features=min(X.shape[1], 8), random_state=0)
    return forest.fit(X, Y if Y.shape[1] > 1 else Y[:, 0]).predict(new).reshape(len(new), -1)


def _matrix(sample: Sample, names: list[str]) -> np.ndarray:
    """Standardised. Of very many columns, those that correlate most with the target."""
    parts = [np.empty((len(sample), 0))]
    for name in names:
        values = sample.columns[name]
        missing = np.isnan(values)
        if missing.all():
            continue
        parts += [missing[:, None], np.where(missing, np.median(values[~missing]), values)[:, None]]
        distinct, counts = np.unique(values[~missing], return_counts=True)
        if sample.kind(name) == "category":
            parts.append(values[:, None] == distinct[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
        elif len(distinct) > 2 and counts.max() > len(values) / 5:
            parts.append(values[:, None] == distinct[counts.argmax()])
    X = np.clip(np.hstack(parts), -1e100, 1e100)
    X = X[:, X.min(axis=0) < X.max(axis=0)]
    X = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-100)
    strength = np.square(X.T @ (sample.targets - sample.targets.mean(axis=0))).sum(axis=1)
    return X[:, np.sort(np.argsort(-strength, kind="stable")[:_MOST_COLUMNS])]
