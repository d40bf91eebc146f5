"""Gives each candidate its own threshold, so that it is scored as it would be used."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.config.plan import Plan
from foldwise.config.settings import Decision, Gains
from foldwise.estimators.outputs import Output
from foldwise.search.metrics import METRICS, Metric, Truth, ranking_scores
from foldwise.search.own_metric import metric_of

_PARTS = 5
_STEPS, _STEPS_IF_SLOW = 200, 20


def gain_metric(gains: Gains) -> Metric:
    """The mean gain per row."""
    table = np.array([[gains.tn, gains.fp], [gains.fn, gains.tp]])

    def terms(truth: Truth, output: Output) -> np.ndarray:
        return table[(truth.y == truth.positive) * 1, (output.prediction == truth.positive) * 1][None]

    return Metric("gain", "classification", 1, terms, bounds=(table.min(), table.max()))


def objective(plan: Plan) -> Metric:
    """What a tuned threshold makes best."""
    if gains := plan.settings.decision.gains:
        return gain_metric(gains)
    metric = metric_of(plan)
    return METRICS["balanced_accuracy"] if metric.uses_scores and plan.request.has_default_metric else metric


def change_ranking(decision: Decision, metric: Metric) -> bool:
    return decision.has_threshold and decision.own_thresholds and not metric.uses_scores


@dataclass(frozen=True)
class OwnThreshold:
    objective: Metric
    given: float | None

    @classmethod
    def of(cls, plan: Plan) -> "OwnThreshold | None":
        decision = plan.settings.decision
        if not decision.has_threshold or not change_ranking(decision, metric_of(plan)):
            return None
        return cls(objective(plan), decision.threshold if isinstance(decision.threshold, float) else None)

    def applied(self, truth: Truth, output: Output, rows: np.ndarray) -> Output:
        """Each prediction gets a threshold that was tuned on other `rows`, which cannot flatter it."""
        assert truth.positive is not None
        if output.probability is None and (output.decision is None or self.given is not None):
            return output  # only the winner is calibrated
        scores = ranking_scores(truth, output) if output.probability is None else output.probability
        scores, part = scores[:, truth.positive], np.unique(rows, return_inverse=True)[1] % _PARTS
        acts = scores >= (self._tuned(truth, scores, part)[part] if self.given is None else self.given)
        return replace(output, prediction=np.where(acts, truth.positive, 1 - truth.positive).astype(np.int16))

    def _tuned(self, truth: Truth, scores: np.ndarray, part: np.ndarray) -> np.ndarray:
        """By part, the best threshold on the other parts. Four weighted rows stand for a confusion matrix."""
        assert truth.positive is not None
        levels = np.linspace(0, 1, _STEPS_IF_SLOW if self.objective.is_slow else _STEPS)
        steps = np.append(np.unique(np.quantile(scores, levels, method="lower")), np.inf)
        weights = 1 if truth.weights is None else truth.weights / truth.weights.mean()
        counts = np.zeros((2, _PARTS, len(steps)))
        np.add.at(
            counts, ((truth.y == truth.positive) * 1, part, np.searchsorted(steps, scores, "right")), weights
        )
        spared = (counts.sum(axis=1, keepdims=True) - counts).cumsum(axis=2)
        cells = np.concatenate([spared, spared[:, :, -1:] - spared]).reshape(4, -1)
        labels = np.array([1 - truth.positive, truth.positive])
        four = replace(truth, y=labels[[0, 1, 0, 1]], weights=None)
        gains = self.objective.sign * self.objective.weighted(four, Output(labels[[0, 0, 1, 1]]), cells)
        return steps[np.nan_to_num(gains, nan=-np.inf).reshape(_PARTS, -1).argmax(axis=1)]
