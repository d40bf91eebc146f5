"""What a decision achieves on some rows: gain, precision and recall, or coverage."""

from typing import Any

import numpy as np

from foldwise.config.settings import Gains
from foldwise.estimators.decision import Decision, at_threshold
from foldwise.estimators.outputs import Output
from foldwise.evaluation import bootstrap
from foldwise.search.metrics import METRICS, Metric, Truth
from foldwise.search.thresholds import gain_metric

_FIFTHS, _CURVE_POINTS = 5, 120


def _covered(truth: Truth, output: Output) -> np.ndarray:
    assert output.interval is not None
    return ((output.interval[:, 0] <= truth.y) & (truth.y <= output.interval[:, 1]))[None]


_COVERAGE = Metric("coverage", "regression", 1, _covered)


def outcomes(
    decision: Decision, gains: Gains | None, truth: Truth, plain: Output, units: np.ndarray, seed: int
) -> dict[str, Any]:
    """Fields for the summary. `plain` is the estimator's output, before the decision."""
    output, found = decision.applied(plain), dict[str, Any]()
    if output.interval is not None:
        fifths = np.array_split(np.argsort(output.prediction, kind="stable"), _FIFTHS)
        found["covered"] = bootstrap.holdout_estimate(_COVERAGE, truth, output, units, seed)
        found["covered_by_fifth"] = [
            _COVERAGE.score(truth.take(rows), output.take(rows)) for rows in fifths if len(fifths[-1])
        ]
        found["mean_width"] = np.average(np.diff(output.interval).ravel(), weights=truth.weights)
    if decision.calibration:
        found["log_loss_after"] = METRICS["log_loss"].score(truth, output)
        if plain.probability is not None:
            found["log_loss_before"] = METRICS["log_loss"].score(truth, plain)
    if decision.threshold is not None:
        found["acted_on"] = np.average(output.prediction == truth.positive, weights=truth.weights)
        found |= {name: METRICS[name].score(truth, output) for name in ("precision", "recall")}
    if gains:
        found["gain"] = bootstrap.holdout_estimate(gain_metric(gains), truth, output, units, seed)
        others = {"gain_at_half": 0.5, "gain_on_everyone": 0, "gain_on_no_one": np.inf}
        found |= dict(
            zip(others, _scores_at(gain_metric(gains), truth, output, list(others.values())), strict=True)
        )
    return found


def curve(metric: Metric, truth: Truth, output: Output, chosen: float) -> dict[str, Any]:
    """The metric against the threshold, for the report."""
    thresholds = np.union1d(np.linspace(0, 1, _CURVE_POINTS + 1), [chosen])
    return {"thresholds": thresholds, "scores": _scores_at(metric, truth, output, thresholds.tolist())}


def _scores_at(metric: Metric, truth: Truth, output: Output, thresholds: list[float]) -> list[float]:
    assert truth.positive is not None
    return [metric.score(truth, at_threshold(output, truth.positive, value)) for value in thresholds]
