"""Metrics, with their usual signs (errors are not negated).

Each is a few numbers per row and a formula on their means. Weighted means then give the metric on a
thousand bootstrap draws in one matrix product. Metrics of a ranking (ROC AUC and average precision) are
handled separately.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from foldwise.data.dataset import Dataset
from foldwise.estimators.outputs import Output


@dataclass(frozen=True, eq=False)
class Truth:
    y: np.ndarray
    n_labels: int = 0
    positive: int | None = None
    weights: np.ndarray | None = None

    @classmethod
    def of(cls, dataset: Dataset, positive: int | None) -> "Truth":
        return cls(dataset.y, len(dataset.labels), positive, dataset.weights)

    def take(self, rows: np.ndarray) -> "Truth":
        return replace(self, y=self.y[rows], weights=None if self.weights is None else self.weights[rows])

    @cached_property
    def first_places(self) -> tuple[np.ndarray, np.ndarray]:
        """Multi-label: (row, rank) for as many ranks as each row has labels."""
        depth = self.y.sum(axis=1)
        rows, ranks = np.nonzero(np.arange(depth.max()) < depth[:, None])
        return rows, ranks


def _mean(means: np.ndarray) -> np.ndarray:
    return means[0]


@dataclass(frozen=True)
class Metric:
    name: str
    task: str
    # 1 where higher is better, -1 where lower is.
    sign: int
    # An array of (term, row); None for a metric of the ranking.
    terms: Callable[[Truth, Output], np.ndarray] | None
    formula: Callable[[np.ndarray], np.ndarray] = _mean
    two_classes_only: bool = False
    # The area under one class's curve, from (is of that class, scores, weights by draw).
    area: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None
    # Whether it reads probabilities or scores, and so does not depend on a threshold.
    uses_scores: bool = False
    # The lowest and highest possible scores.
    bounds: tuple[float, float] = (0, 1)
    # -1 for scikit-learn's neg_ names.
    factor: int = 1

    @property
    def perfect(self) -> float:
        return self.bounds[self.sign > 0]

    def clipped(self, scores: Any) -> Any:
        """Clips interval bounds to the metric's valid range."""
        return np.clip(scores, *self.bounds)

    @property
    def is_slow(self) -> bool:
        """Whether `weighted` has to loop over the draws."""
        return False

    @property
    def from_cells(self) -> bool:
        """Whether it is known only for whole cells, and not for other sets of rows."""
        return False

    def of_cell(self, truth: Truth, output: Output, scores: dict[str, float | str] | None) -> float:
        return self.score(truth, output)

    @property
    def is_row_mean(self) -> bool:
        return self.terms is not None and self.formula is _mean

    def score(self, truth: Truth, output: Output) -> float:
        if self.terms is None or truth.weights is not None:
            return float(self.weighted(truth, output, np.ones((len(truth.y), 1)))[0])
        return self.factor * float(self.formula(self.terms(truth, output).mean(axis=1)))

    def weighted(self, truth: Truth, output: Output, weights: np.ndarray) -> np.ndarray:
        """The metric under each column of `weights` (row, draw), times the rows' own. NaN if undefined."""
        weights = weights if truth.weights is None else weights * truth.weights[:, None]
        if self.terms is None:
            return _mean_area(self.area, truth, output, weights)
        terms = self.terms(truth, output)
        sums = np.vstack([terms, np.ones(terms.shape[1])]) @ weights
        return self._of_sums(sums)

    def without_each(self, truth: Truth, output: Output, blocks: np.ndarray) -> np.ndarray:
        """The metric with each block of rows left out in turn and, last, with none left out."""
        count = blocks.max() + 2
        if self.terms is None:
            return self.weighted(truth, output, (blocks[:, None] != np.arange(count)).astype(float))
        terms, weights = self.terms(truth, output), 1 if truth.weights is None else truth.weights
        sums = np.array(
            [np.bincount(blocks, term * weights, count) for term in (*terms, np.ones(len(blocks)))]
        )
        return self._of_sums(sums.sum(axis=1, keepdims=True) - sums)

    def _of_sums(self, sums: np.ndarray) -> np.ndarray:
        """`sums` holds each term's weighted sum and, last, the sum of the weights."""
        return self.factor * self.formula(_ratio(sums[:-1], sums[-1], np.nan))


def _ratio(above: np.ndarray, below: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    return np.divide(above, below, out=np.full(np.shape(above), otherwise), where=below > 0)


def _squared_error(truth: Truth, output: Output) -> np.ndarray:
    return np.square(truth.y - output.prediction)[None]


def _absolute_error(truth: Truth, output: Output) -> np.ndarray:
    return np.abs(truth.y - output.prediction)[None]


def _relative_error(truth: Truth, output: Output) -> np.ndarray:
    return _absolute_error(truth, output) / np.maximum(np.abs(truth.y), np.finfo(float).eps)


def _r2_terms(truth: Truth, output: Output) -> np.ndarray:
    shifted = truth.y - np.median(truth.y)  # avoids cancellation in the variance
    return np.vstack([_squared_error(truth, output), shifted, np.square(shifted)])


def _r2(means: np.ndarray) -> np.ndarray:
    variance = means[2] - np.square(means[1])
    # For a constant target, scikit-learn's convention: 1 if met exactly, else 0.
    return np.where(variance > 1e-12 * means[2], 1 - _ratio(means[0], variance), means[0] == 0)


def _correct(truth: Truth, output: Output) -> np.ndarray:
    return (truth.y == output.prediction)[None]


def _class_terms(truth: Truth, output: Output, classes: np.ndarray) -> np.ndarray:
    """Per-row indicators, one block each for true positives, true labels and predicted labels, by class."""
    true, predicted = truth.y == classes[:, None], output.prediction == classes[:, None]
    return np.vstack([true & predicted, true, predicted])


def _every_class(truth: Truth, output: Output) -> np.ndarray:
    return _class_terms(truth, output, np.union1d(truth.y, output.prediction))


def _positive_class(truth: Truth, output: Output) -> np.ndarray:
    return _class_terms(truth, output, np.array([truth.positive]))


def _balanced_accuracy(means: np.ndarray) -> np.ndarray:
    hits, true, _ = np.split(means, 3)
    return _ratio(_ratio(hits, true).sum(axis=0), (true > 0).sum(axis=0), np.nan)


def _f1(means: np.ndarray) -> np.ndarray:
    hits, true, predicted = np.split(means, 3)
    return _ratio(_ratio(2 * hits, true + predicted).sum(axis=0), (true + predicted > 0).sum(axis=0))


def _mcc(means: np.ndarray) -> np.ndarray:
    hits, true, predicted = np.split(means, 3)
    # Written with the totals, not 1, so that a single class gives exactly 0 despite rounding.
    spreads = [np.square(shares.sum(axis=0)) - np.square(shares).sum(axis=0) for shares in (true, predicted)]
    return _ratio(hits.sum(axis=0) - (true * predicted).sum(axis=0), np.sqrt(spreads[0] * spreads[1]))


def _probabilities(truth: Truth, output: Output) -> np.ndarray:
    if output.probability is None:
        raise ValueError("it gives no probabilities, which this metric needs")
    return np.pad(output.probability, ((0, 0), (0, truth.n_labels - output.probability.shape[1])))


def _log_loss(truth: Truth, output: Output) -> np.ndarray:
    of_truth = _probabilities(truth, output)[np.arange(len(truth.y)), truth.y]
    tiny = np.finfo(float).eps
    return -np.log(np.clip(of_truth, tiny, 1 - tiny))[None]


def _brier(truth: Truth, output: Output) -> np.ndarray:
    return np.square(_probabilities(truth, output)[:, truth.positive] - (truth.y == truth.positive))[None]


def ranking_scores(truth: Truth, output: Output) -> np.ndarray:
    """What ROC curves order rows by: a column per class."""
    if output.decision is None:
        return _probabilities(truth, output)
    return np.pad(output.decision, ((0, 0), (0, truth.n_labels - output.decision.shape[1])))


def _mean_area(area: Any, truth: Truth, output: Output, weights: np.ndarray) -> np.ndarray:
    """For more than two classes, the mean of each against the rest."""
    scores = ranking_scores(truth, output)
    classes = np.unique(truth.y) if truth.positive is None else [truth.positive]
    areas = np.array([area(truth.y == label, scores[:, label], weights) for label in classes])
    return _ratio(np.nansum(areas, axis=0), (~np.isnan(areas)).sum(axis=0), np.nan)


def _under_roc(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    negatives = np.flatnonzero(~positive)
    negatives = negatives[np.argsort(scores[negatives])]
    below = np.zeros((len(negatives) + 1, weights.shape[1]))
    np.cumsum(weights[negatives], axis=0, out=below[1:])
    # A tie counts half: the mean of the weight strictly below and the weight up to and including.
    strictly, including = (
        np.searchsorted(scores[negatives], scores[positive], side) for side in ("left", "right")
    )
    pairs = np.einsum("ij,ij->j", weights[positive], below[strictly] + below[including]) / 2
    return _ratio(pairs, weights[positive].sum(axis=0) * below[-1], np.nan)


def _under_precision_recall(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(-scores, kind="stable")
    hits = order[positive[order]]
    # A positive row's precision is taken over the rows that score at least as high.
    found, flagged = (
        np.cumsum(weights[rows], axis=0)[np.searchsorted(-scores[rows], -scores[hits], "right") - 1]
        for rows in (hits, order)
    )
    return _ratio((weights[hits] * _ratio(found, flagged)).sum(axis=0), weights[hits].sum(axis=0), np.nan)


def _ranked_hits(truth: Truth, output: Output, rows: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Per row, the share of the given places in its ranking that hold one of its labels."""
    width = output.prediction.shape[1]
    ranked = output.prediction[rows, np.minimum(ranks, width - 1)]
    hits = truth.y[rows, ranked] & (ranked >= 0) & (ranks < width)
    return (np.bincount(rows, hits, len(truth.y)) / np.bincount(rows, minlength=len(truth.y)))[None]


def _first_hit(truth: Truth, output: Output) -> np.ndarray:
    return _ranked_hits(truth, output, np.arange(len(truth.y)), np.zeros(len(truth.y), dtype=int))


_error = partial(Metric, bounds=(0, np.inf))
METRICS = {
    metric.name: metric
    for metric in (
        _error("mse", "regression", -1, _squared_error),
        _error("rmse", "regression", -1, _squared_error, lambda means: np.sqrt(means[0])),
        _error("mae", "regression", -1, _absolute_error),
        _error("mape", "regression", -1, _relative_error),
        Metric("r2", "regression", 1, _r2_terms, _r2, bounds=(-np.inf, 1)),
        Metric("accuracy", "classification", 1, _correct),
        Metric("balanced_accuracy", "classification", 1, _every_class, _balanced_accuracy),
        Metric("f1", "classification", 1, _positive_class, _f1, two_classes_only=True),
        Metric("f1_macro", "classification", 1, _every_class, _f1),
        Metric("precision", "classification", 1, _positive_class, lambda m: _ratio(m[0], m[2]), True),
        Metric("recall", "classification", 1, _positive_class, lambda m: _ratio(m[0], m[1]), True),
        Metric("mcc", "classification", 1, _every_class, _mcc, bounds=(-1, 1)),
        Metric("roc_auc", "classification", 1, None, area=_under_roc, uses_scores=True),
        Metric(
            "average_precision", "classification", 1, None, area=_under_precision_recall, uses_scores=True
        ),
        _error("log_loss", "classification", -1, _log_loss, uses_scores=True),
        Metric("brier", "classification", -1, _brier, two_classes_only=True, uses_scores=True),
        Metric("r_precision", "multilabel", 1, lambda t, o: _ranked_hits(t, o, *t.first_places)),
        Metric("precision_at_1", "multilabel", 1, _first_hit),
    )
}


# scikit-learn's scorer names for metrics of the table, which are much faster to resample than its own.
SCORER_NAMES = {
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
    "neg_mean_absolute_percentage_error": "mape",
    "neg_log_loss": "log_loss",
    "matthews_corrcoef": "mcc",
    "roc_auc_ovr": "roc_auc",
}


def plain_name(name: str) -> str:
    return SCORER_NAMES.get(name, name)


def built_in(name: str) -> Metric | None:
    if (metric := METRICS.get(plain_name(name))) is None or metric.name == name:
        return metric
    if metric.sign > 0:
        return replace(metric, name=name)
    return replace(metric, name=name, sign=1, factor=-1, bounds=(-metric.bounds[1], 0))
