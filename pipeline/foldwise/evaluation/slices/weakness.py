"""Which slices have more error than their mix of classes accounts for.

Where the model has learned each slice's mix, errors gather in the slices whose classes are evenly mixed. So
more error than the other rows of the same classes is not enough. One of these must be shown too:

- the other slices would do better on this slice's mix;
- rows elsewhere that the model is as sure of are more often right.

Failing that, a slice with more error is weak if the model ranks its rows worse than those of other slices.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldwise.estimators.outputs import Output
from foldwise.evaluation.slices.cutting import FEWEST_ROWS
from foldwise.evaluation.slices.excess import Errors
from foldwise.evaluation.units import FEWEST, Units
from foldwise.search.metrics import METRICS, Metric, Truth, plain_name

# With very many rows, a smaller excess of error is real and yet of no interest.
_LEAST_RATIO = 1.2
# For the comparison with the other slices, which only confirms a finding.
_LEVEL = 0.01
# Each further way to be marked adds false marks, so those by confidence and by ranking need a smaller p.
_LESSER = 4
_STEPS_OF_CONFIDENCE, _MOST_RANKED_CLASSES = 20, 20


@dataclass(frozen=True, eq=False)
class Predictions:
    """Out of fold. With repeats, `rows` has a row more than once."""

    metric: Metric
    truth: Truth
    output: Output
    rows: np.ndarray
    units: Units


class Weakness:
    def __init__(self, made: Predictions) -> None:
        self._in_groups = made.units.are_groups
        _, first, row_of = np.unique(made.rows, return_index=True, return_inverse=True)
        units, grouped = (
            pd.factorize(made.units.codes[first])[0],
            made.units.are_groups or made.units.are_blocks,
        )
        # A row's copies count once.
        self._tested = np.arange(len(first)) if grouped else np.unique(units, return_index=True)[1]
        truth, count = made.truth.take(first[self._tested]), len(self._tested)

        def by_row(values: np.ndarray) -> np.ndarray:
            return (np.bincount(row_of, values) / np.bincount(row_of))[self._tested]

        self._has_classes = bool(truth.n_labels) and truth.y.ndim == 1
        self._by_class = Errors(
            by_row(_errors(made.metric, made.truth, made.output)),
            truth.y.astype(np.intp) if self._has_classes else np.zeros(count, np.intp),
            np.ones(count) if truth.weights is None else truth.weights,
            units if grouped else None,
        )
        output, self._scores, self._by_confidence = made.output, None, None
        if (scores := output.decision if output.probability is None else output.probability) is not None:
            self._scores = scores[first[self._tested]]
            sure = by_row(scores[np.arange(len(scores)), output.prediction])
            steps = np.quantile(sure, np.linspace(0, 1, _STEPS_OF_CONFIDENCE + 1)[1:-1], method="lower")
            self._by_confidence = replace(self._by_class, strata=np.searchsorted(steps, sure))

    def p_values(self, slices: np.ndarray) -> list[float]:
        """For each slice of one column; NaN if it has too few rows or groups. `slices` is by distinct row."""
        codes, errors = slices[self._tested], self._by_class
        rows, mass, total = (
            np.bincount(codes, part, slices.max() + 1)
            for part in (None, errors.weights, errors.weights * errors.values)
        )
        found = np.where((rows >= FEWEST_ROWS) & (rows <= len(codes) - FEWEST_ROWS), 1.0, np.nan)
        if errors.groups is not None and self._in_groups:
            groups = np.bincount(
                np.unique(errors.groups * len(rows) + codes) % len(rows), minlength=len(rows)
            )
            found[(groups < FEWEST) | (groups.sum() - groups < FEWEST)] = np.nan
        suspects = np.flatnonzero((found == 1) & (total * mass.sum() > _LEAST_RATIO * total.sum() * mass))
        if len(suspects):
            evened = errors.evened(codes)
            misranked = self._misranked(codes, evened)
            found[suspects] = [self._p(codes == code, evened, misranked) for code in suspects]
        return found.tolist()

    def _p(self, inside: np.ndarray, evened: np.ndarray, misranked: Errors | None) -> float:
        p = _p_if_large(*self._by_class.excess(inside))
        if self._has_classes and _p_if_large(*self._by_class.excess(inside, evened)) >= _LEVEL:
            p = (
                max(p, _LESSER * _p_if_large(*self._by_confidence.excess(inside)))
                if self._by_confidence
                else 1.0
            )
        # Each misranked pair is counted at both of its rows.
        return min(p, _LESSER * _p_if_large(*misranked.excess(inside, counted=2))) if misranked else p

    def _misranked(self, slices: np.ndarray, evened: np.ndarray) -> Errors | None:
        """For each row, the share of its slice's other classes that outrank it: on average, 1 - ROC AUC."""
        if self._scores is None or self._scores.shape[1] > _MOST_RANKED_CLASSES:
            return None
        classes, shares = self._by_class.strata, np.zeros(len(slices))
        for code in np.unique(classes):
            own, ranks = classes == code, pd.factorize(self._scores[:, code], sort=True)[0]
            start = slices * len(slices)
            others = np.sort((start + ranks)[~own])
            first, end, tied = (
                np.searchsorted(others, at[own]) for at in (start, start + len(slices), start + ranks)
            )
            above = np.searchsorted(others, (start + ranks)[own], "right")
            with np.errstate(invalid="ignore"):
                shares[own] = (end - (tied + above) / 2) / (end - first)
        return replace(self._by_class, values=np.nan_to_num(shares), weights=evened * np.isfinite(shares))


def _p_if_large(ratio: float, p: float) -> float:
    return p if ratio >= _LEAST_RATIO else 1.0


def _errors(metric: Metric, truth: Truth, output: Output) -> np.ndarray:
    """Of the kind that the metric minds. For probabilities it is Brier's, which one row cannot swamp."""
    if truth.y.ndim == 2 or not truth.n_labels:
        name = plain_name(metric.name)
        usual = "r_precision" if truth.n_labels else "mse"
        alike = METRICS[name if name in ("mae", "mape", "precision_at_1") else usual]
        assert alike.terms
        return alike.terms(truth, output)[0] if alike.sign < 0 else 1 - alike.terms(truth, output)[0]
    if metric.uses_scores and output.probability is not None:
        is_true = truth.y[:, None] == np.arange(output.probability.shape[1])
        return np.square(output.probability - is_true).sum(axis=1)
    return (truth.y != output.prediction).astype(float)
